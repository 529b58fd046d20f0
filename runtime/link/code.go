package link

import (
	"encoding/base64"
	"encoding/binary"
	"strings"

	"chainwhisper/runtime/secret"
)

// A code is base64url of a marker, a header, the local id and perhaps a secret.
const (
	fixedMarker   = 0x55 // the id takes maxIDSize bytes
	compactMarker = 0x56 // the header gives the id's size
	headerSize    = 2
	maxIDSize     = 6

	// The lengths, in characters, of codes that hold a secret.
	minSecretCode = 47
	maxSecretCode = 54
)

// encodeCode needs an id from 1 to 2^48-1.
func encodeCode(id uint64, s secret.Secret) string {
	digits := strings.TrimLeft(string(binary.BigEndian.AppendUint64(nil, id)), "\x00")
	header := byte(len(digits)-1) << 1
	if !s.IsZero() {
		header |= 1
	}
	raw := append([]byte{compactMarker, header}, digits...)
	return base64.RawURLEncoding.EncodeToString(append(raw, s.RevealBytes()...))
}

func decodeCode(code string) (id uint64, s secret.Secret, ok bool) {
	// The decoder would skip line breaks.
	if len(code) > maxSecretCode || strings.ContainsAny(code, "\r\n") {
		return 0, s, false
	}
	raw, err := base64.RawURLEncoding.DecodeString(strings.ReplaceAll(strings.ReplaceAll(code, "+", "-"), "/", "_"))
	if err != nil || len(raw) < headerSize || raw[0] != compactMarker && raw[0] != fixedMarker {
		return 0, s, false
	}
	idSize, secretSize := maxIDSize, int(raw[1]&1)*secret.Size
	if raw[0] == compactMarker {
		idSize = int(raw[1]>>1&7) + 1
	}
	if idSize > maxIDSize || len(raw) != headerSize+idSize+secretSize {
		return 0, s, false
	}
	for _, digit := range raw[headerSize : headerSize+idSize] {
		id = id<<8 | uint64(digit)
	}
	if secretSize > 0 {
		s, err = secret.FromBytes(raw[headerSize+idSize:])
	}
	return id, s, id > 0 && err == nil
}
