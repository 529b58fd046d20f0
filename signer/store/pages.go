package store

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/fnv"
	"os"

	bolt "go.etcd.io/bbolt"
)

// bbolt trusts its file. Given a damaged one it silently goes back a transaction, follows a loop
// of pages for ever, or writes over a page in use. The checks here rule those out first.

// The parts of bbolt's private file format, version 2, that the checks read. A test pins bbolt's release.
const (
	pageHeaderSize = 16 // id (8), flags (2), count (2), overflow (4)
	elementSize    = 16 // branch: key position (4), key size (4), child (8); a leaf's starts with flags (4)
	branchPage     = 0x01
	leafPage       = 0x02
	metaPage       = 0x04
	freelistPage   = 0x10
	longFreelist   = 0xffff // the real count is then the first entry

	metaPageSize = 8 // offsets within a meta record
	metaFreelist = 32
	metaPages    = 40
	metaTx       = 48
	metaChecksum = 56
	metaSize     = 64
)

var native = binary.NativeEndian

// pageFile is a store's file, as its newer meta page describes it.
type pageFile struct {
	file                      *os.File
	pageSize, pages, freelist uint64
	claimed                   map[uint64]bool
}

// checkMetaPages refuses a file that is cut short, or has either meta page damaged.
func checkMetaPages(path string) error {
	return withPageFile(path, func(*pageFile) error { return nil })
}

func withPageFile(path string, use func(*pageFile) error) error {
	file, err := os.Open(path)
	if err != nil {
		return fmt.Errorf("open the store: %w", err)
	}
	defer func() { _ = file.Close() }() // It was only read.
	p := &pageFile{file: file, claimed: map[uint64]bool{}}
	var newest uint64
	for id := range uint64(2) {
		meta, ok := p.read(id, pageHeaderSize, metaSize)
		checksum := fnv.New64a()
		_, _ = checksum.Write(meta[:metaChecksum]) // A hash takes every write.
		if !ok || checksum.Sum64() != native.Uint64(meta[metaChecksum:]) {
			return ErrDamaged
		}
		if tx := native.Uint64(meta[metaTx:]); tx >= newest {
			newest, p.pageSize = tx, uint64(native.Uint32(meta[metaPageSize:]))
			p.freelist, p.pages = native.Uint64(meta[metaFreelist:]), native.Uint64(meta[metaPages:])
		}
		// bbolt asserts a meta page's id and flags only later, by panicking.
		if header, _ := p.read(id, 0, pageHeaderSize); native.Uint64(header) != id || native.Uint16(header[8:]) != metaPage {
			return ErrDamaged
		}
	}
	if _, whole := p.read(p.pages-1, p.pageSize-1, 1); !whole {
		return ErrDamaged
	}
	return use(p)
}

// checkPages makes sure that each page has at most one use, and returns the records.
func checkPages(tx *bolt.Tx) (records *bolt.Bucket, err error) {
	err = withPageFile(tx.DB().Path(), func(p *pageFile) error {
		if !p.claimFreelist() || !p.claimTree(uint64(tx.Cursor().Bucket().Root()), nil) {
			return ErrDamaged
		}
		// A small bucket lies inside its parent's page and has no root of its own.
		records = tx.Bucket([]byte(recordsBucket))
		if records == nil || records.Root() != 0 && !p.claimTree(uint64(records.Root()), nil) {
			return ErrDamaged
		}
		return nil
	})
	return records, err
}

func (p *pageFile) read(id, offset, size uint64) ([]byte, bool) {
	data := make([]byte, size)
	_, err := p.file.ReadAt(data, int64(id*p.pageSize+offset))
	return data, err == nil
}

func (p *pageFile) claim(id uint64) bool {
	if id < 2 || id >= p.pages || p.claimed[id] {
		return false
	}
	p.claimed[id] = true
	return true
}

// claimPage claims a page with its overflow, and returns its header. The flags are 0 for a bad page.
func (p *pageFile) claimPage(id uint64) (flags uint16, count uint64) {
	header, ok := p.read(id, 0, pageHeaderSize)
	if !ok || native.Uint64(header) != id {
		return 0, 0
	}
	for extra := range uint64(native.Uint32(header[12:])) + 1 {
		if !p.claim(id + extra) {
			return 0, 0
		}
	}
	return native.Uint16(header[8:]), uint64(native.Uint16(header[10:]))
}

// claimTree claims a page and all below it. A branch names each child by the child's first key,
// which is passed as first; under another name bbolt would lose records.
func (p *pageFile) claimTree(id uint64, first []byte) bool {
	flags, count := p.claimPage(id)
	if flags != branchPage && flags != leafPage || first != nil && !bytes.Equal(first, p.key(id, flags, 0)) {
		return false
	}
	if flags == leafPage {
		return true
	}
	for index := range count {
		child, ok := p.read(id, pageHeaderSize+index*elementSize+8, 8)
		if key := p.key(id, flags, index); !ok || key == nil || !p.claimTree(native.Uint64(child), key) {
			return false
		}
	}
	return count > 0
}

// key returns the key of a page's element, or nil.
func (p *pageFile) key(id uint64, flags uint16, index uint64) []byte {
	offset := pageHeaderSize + index*elementSize
	element, ok := p.read(id, offset, elementSize)
	if flags == leafPage {
		element = element[4:]
	}
	position, size := uint64(native.Uint32(element)), uint64(native.Uint32(element[4:]))
	if !ok || size > bolt.MaxKeySize {
		return nil
	}
	key, _ := p.read(id, offset+position, size)
	return key
}

func (p *pageFile) claimFreelist() bool {
	flags, count := p.claimPage(p.freelist)
	offset := uint64(pageHeaderSize)
	if count == longFreelist {
		first, _ := p.read(p.freelist, offset, 8)
		count, offset = native.Uint64(first), offset+8
	}
	if flags != freelistPage || count > p.pages {
		return false
	}
	ids, ok := p.read(p.freelist, offset, count*8)
	for ; ok && len(ids) > 0; ids = ids[8:] {
		ok = p.claim(native.Uint64(ids))
	}
	return ok
}
