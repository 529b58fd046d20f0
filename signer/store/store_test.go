package store

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	bolt "go.etcd.io/bbolt"

	"chainwhisper/internal/testkit/check"
)

const notes = Table[string]("notes")

var key = [32]byte{1}

// filled returns the path of a closed store with count notes.
func filled(t testing.TB, count, size int) string {
	path := filepath.Join(t.TempDir(), "wallet", "store.db")
	s := check.Must(Open(path, key))
	check.Must(0, s.Update(func(tx *Tx) error {
		for range count {
			check.Must(0, notes.Put(tx, Number(check.Must(notes.Next(tx))), "hunter2"+strings.Repeat(".", size)))
		}
		return nil
	}))
	check.Must(0, s.Close())
	return path
}

func put(s *Store, name, value string) error {
	return s.Update(func(tx *Tx) error { return notes.Put(tx, name, value) })
}

func list(s *Store, r Range) (values []string) {
	check.Must(0, s.View(func(tx *Tx) (err error) {
		values, err = notes.List(tx, r)
		return err
	}))
	return values
}

func tamper(path string, change func(*bolt.Bucket) error) {
	db := check.Must(bolt.Open(path, 0o600, nil))
	check.Must(0, db.Update(func(tx *bolt.Tx) error { return change(tx.Bucket([]byte(recordsBucket))) }))
	check.Must(0, db.Close())
}

func TestScans(t *testing.T) {
	s := check.Must(Open(filled(t, 0, 0), key))
	defer func() { check.Must(0, s.Close()) }()
	for _, name := range []string{"a", "b/1", "b/2", "b/4", "c"} {
		check.Must(0, put(s, name, name))
	}
	check.Must(0, s.Update(func(tx *Tx) error { return Table[int]("note").Put(tx, "s", 1) }))
	for r, want := range map[Range]string{
		{}: "a b/1 b/2 b/4 c", {Reverse: true, Limit: 2}: "c b/4", {Reverse: true}: "c b/4 b/2 b/1 a", {From: "b/2"}: "b/2 b/4 c",
		{From: "b/3"}: "b/4 c", {From: "b/3", Reverse: true}: "b/2 b/1 a", {From: "b/2", Reverse: true}: "b/2 b/1 a", {From: "d"}: "",
	} {
		if got := strings.Join(list(s, r), " "); got != want {
			t.Errorf("%+v gave %q", r, got)
		}
	}
}

func TestDeletingWhileScanning(t *testing.T) {
	for _, reverse := range []bool{false, true} {
		path := filled(t, 500, 100)
		s, visited := check.Must(Open(path, key)), 0
		check.Must(0, s.Update(func(tx *Tx) error {
			return notes.Scan(tx, Range{Reverse: reverse}, func(name, _ string) (bool, error) {
				visited++
				return true, notes.Delete(tx, name)
			})
		}))
		check.Must(0, s.Close())
		s = check.Must(Open(path, key))
		if left := len(list(s, Range{})); visited != 500 || left != 0 {
			t.Errorf("reverse %t: visited %d and left %d", reverse, visited, left)
		}
		check.Must(0, s.Close())
	}
}

func TestRollbackAndBackup(t *testing.T) {
	path := filled(t, 1, 0)
	s, refused := check.Must(Open(path, key)), errors.New("no")
	if err := s.Update(func(tx *Tx) error { return errors.Join(notes.Put(tx, "lost", "lost"), refused) }); !errors.Is(err, refused) {
		t.Fatal(err)
	}
	check.Must(0, put(s, "kept", "kept"))
	var backup bytes.Buffer
	check.Must(0, errors.Join(s.Backup(&backup), s.Close()))
	if bytes.Contains(backup.Bytes(), []byte("hunter2")) {
		t.Error("a value is stored in plain text")
	}
	check.Must(SetAside(path))
	check.Must(0, os.WriteFile(path, backup.Bytes(), 0o600))
	s = check.Must(Open(path, key))
	if got := list(s, Range{}); !slices.Equal(got, []string{"hunter2", "kept"}) {
		t.Errorf("restored %q", got)
	}
	check.Must(0, s.Close())
}

func TestAlteredStoresAreRefused(t *testing.T) {
	first := notes.key(Number(1))
	for name, alter := range map[string]func(path string){
		"emptied":   func(path string) { check.Must(0, os.Truncate(path, 0)) },
		"truncated": func(path string) { check.Must(0, os.Truncate(path, 3*int64(os.Getpagesize()))) },
		"deleted":   func(path string) { check.Must(0, os.Remove(path)) },
		"removed":   func(path string) { tamper(path, func(b *bolt.Bucket) error { return b.Delete(first) }) },
		"copied": func(path string) {
			tamper(path, func(b *bolt.Bucket) error { return b.Put(notes.key("x"), b.Get(first)) })
		},
		"rolled back": func(path string) {
			var old []byte
			tamper(path, func(b *bolt.Bucket) error { old = bytes.Clone(b.Get(first)); return nil })
			s := check.Must(Open(path, key))
			check.Must(0, errors.Join(put(s, Number(1), "new"), s.Close()))
			tamper(path, func(b *bolt.Bucket) error { return b.Put(first, old) })
		},
	} {
		path := filled(t, 50, 100)
		alter(path)
		before, _ := os.ReadFile(path)
		_, err := Open(path, key)
		if after, _ := os.ReadFile(path); !errors.Is(err, ErrDamaged) || !bytes.Equal(before, after) {
			t.Errorf("%s: %v", name, err)
		}
	}
	path := filled(t, 1, 0)
	if _, err := Open(path, [32]byte{2}); !errors.Is(err, ErrDamaged) {
		t.Errorf("another key: %v", err)
	}
	tamper(path, func(b *bolt.Bucket) error { return b.Put([]byte(headKey), []byte{formatVersion + 1}) })
	if _, err := Open(path, key); !errors.Is(err, errNewer) {
		t.Errorf("a newer format: %v", err)
	}
}

// A changed byte may lie in unused space. Then the store must still hold everything, and work.
func TestAnyChangedPageStartIsRefusedOrHarmless(t *testing.T) {
	path := filled(t, 40, 100)
	s := check.Must(Open(path, key))
	check.Must(0, put(s, "last", "last"))
	want := list(s, Range{})
	check.Must(0, s.Close())
	original, refused := check.Must(os.ReadFile(path)), 0
	for at := range original {
		if page := at - at%os.Getpagesize(); at-page >= 96 || page > 0 && original[page] == 0 {
			continue
		}
		changed := bytes.Clone(original)
		changed[at] ^= 1 << (at % 3)
		check.Must(0, os.WriteFile(path, changed, 0o600))
		s, err := Open(path, key)
		if errors.Is(err, ErrDamaged) {
			refused++
			continue
		}
		if err != nil || !reflect.DeepEqual(list(s, Range{}), want) {
			t.Fatalf("byte %d: %v", at, err)
		}
		check.Must(0, errors.Join(put(s, Number(20), "more"), s.Close()))
		check.Must(0, check.Must(Open(path, key)).Close())
	}
	if refused == 0 {
		t.Error("no change was noticed")
	}
}

func TestDamageWhileOpenStopsWrites(t *testing.T) {
	for name, damage := range map[string]func(path string){
		"truncated": func(path string) { check.Must(0, os.Truncate(path, 0)) },
		"deleted":   func(path string) { check.Must(0, os.Remove(path)) },
		"overwritten by an earlier copy": func(path string) {
			check.Must(0, os.WriteFile(path, check.Must(os.ReadFile(path+".copy")), 0o600))
			check.Must(0, os.Chtimes(path, time.Time{}, time.Now().Add(time.Second)))
		},
	} {
		path := filled(t, 50, 100)
		s := check.Must(Open(path, key))
		check.Must(0, put(s, "a", "a"))
		check.Must(0, os.WriteFile(path+".copy", check.Must(os.ReadFile(path)), 0o600))
		check.Must(0, put(s, "a", "b"))
		damage(path)
		if err := put(s, "a", "c"); !errors.Is(err, ErrDamaged) || s.Err() == nil {
			t.Errorf("%s: %v", name, err)
		}
		check.Must(0, s.Close())
	}
}

// The checks must never refuse a file that bbolt itself wrote, whatever it split and merged.
func TestStoreReopensAfterAnyWrites(t *testing.T) {
	path, random, model := filled(t, 0, 0), rand.New(rand.NewPCG(1, 2)), map[string]string{}
	for round := range 60 {
		s := check.Must(Open(path, key))
		check.Must(0, s.Update(func(tx *Tx) error {
			start := random.Uint64N(3000)
			for n := range random.Uint64N(1500) {
				name := Number(start+n) + strings.Repeat("k", 100)
				if round%2 == 1 && random.IntN(50) > 0 {
					delete(model, name)
					check.Must(0, notes.Delete(tx, name))
					continue
				}
				model[name] = strings.Repeat("v", random.IntN(600))
				check.Must(0, notes.Put(tx, name, model[name]))
			}
			return nil
		}))
		if got := len(list(s, Range{Reverse: true})); got != len(model) {
			t.Fatalf("round %d: %d records, want %d", round, got, len(model))
		}
		check.Must(0, s.Close())
	}
}

func BenchmarkOpen100000(b *testing.B) {
	path := filled(b, 100_000, 1000)
	for b.Loop() {
		check.Must(0, check.Must(Open(path, key)).Close())
	}
}

// pages.go reads a format that bbolt does not promise to keep.
func TestThePageFormatWasCheckedAgainstThisBbolt(t *testing.T) {
	const checked = "v1.5.0"
	used := strings.TrimSpace(string(check.Must(exec.Command("go", "list", "-m", "go.etcd.io/bbolt").Output())))
	if used != "go.etcd.io/bbolt "+checked {
		t.Fatalf("the build uses %s, but pages.go was written for %s: compare it with page.go and meta.go "+
			"in bbolt's internal/common and with its internal/freelist, then change the version here", used, checked)
	}
}
