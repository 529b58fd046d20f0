package coti

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/ethereum/go-ethereum/common"
)

// The messaging contract's limits.
const (
	MaxChunks       = 64
	MaxMessageBytes = MaxChunks * chunkSize

	chunkCells = 3
	chunkSize  = chunkCells * pieceSize
)

// The selectors of sendMessage and sendMultipartMessage.
var (
	sendOne  = [4]byte{0x5a, 0xa0, 0xf5, 0x31}
	sendMany = [4]byte{0xe7, 0x68, 0x79, 0x7e}
)

// Chunks cuts a message as COTI's SDK does, never inside a character, since
// that SDK decodes each chunk by itself. It refuses text that cannot arrive whole.
func Chunks(text string) ([]string, error) {
	switch {
	case text == "":
		return nil, errors.New("the message is empty")
	case len(text) > MaxMessageBytes:
		return nil, fmt.Errorf("the message is %d bytes long, and at most %d fit", len(text), MaxMessageBytes)
	case !utf8.ValidString(text):
		return nil, errors.New("the message is not valid UTF-8")
	case strings.ContainsRune(text, 0):
		return nil, errors.New("the message holds a NUL character, which readers drop as padding")
	}
	var chunks []string
	for text != "" {
		end := min(chunkSize, len(text))
		for end < len(text) && !utf8.RuneStart(text[end]) {
			end--
		}
		chunks = append(chunks, text[:end])
		text = text[end:]
	}
	if len(chunks) > MaxChunks {
		return nil, fmt.Errorf("the message needs %d chunks, and at most %d fit", len(chunks), MaxChunks)
	}
	return chunks, nil
}

// MessageGas is the most gas that sending the chunks should use, with no margin.
func MessageGas(chunks []string) uint64 {
	gas := uint64(220_000)
	for _, chunk := range chunks {
		cells := uint64(len(chunk)+pieceSize-1) / pieceSize
		gas += 73_000 + 262_000*cells
	}
	return gas
}

// Message is an encrypted message, chunk by chunk.
type Message []ITString

// Call returns the function that the message is signed for, and the argument
// that follows the recipient.
func (m Message) Call() (method string, argument any) {
	if len(m) == 1 {
		return "sendMessage", m[0]
	}
	return "sendMultipartMessage", []ITString(m)
}

// EncryptMessage cuts, encrypts and signs a message for the messaging contract.
func (a Account) EncryptMessage(contract common.Address, text string) (Message, error) {
	chunks, err := Chunks(text)
	if err != nil {
		return nil, err
	}
	selector := sendMany
	if len(chunks) == 1 {
		selector = sendOne
	}
	message := make(Message, len(chunks))
	for i, chunk := range chunks {
		if message[i], err = a.EncryptString(contract, selector, chunk); err != nil {
			return nil, err
		}
	}
	return message, nil
}

// DecryptMessage opens a message's chunks and joins them. The result is
// untrusted and need not be UTF-8.
func (k Key) DecryptMessage(chunks []CTString) (string, error) {
	if len(chunks) == 0 || len(chunks) > MaxChunks {
		return "", ErrMalformed
	}
	var text strings.Builder
	for _, chunk := range chunks {
		if len(chunk.Value) == 0 || len(chunk.Value) > chunkCells {
			return "", ErrMalformed
		}
		part, err := k.DecryptString(chunk)
		if err != nil {
			return "", err
		}
		text.WriteString(part)
	}
	return text.String(), nil
}
