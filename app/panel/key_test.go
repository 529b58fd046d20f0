package panel

import (
	"encoding/hex"
	"strings"
	"testing"
)

func FuzzKeyDigits(f *testing.F) {
	key := strings.Repeat("4c0883a6", 8)
	for _, seed := range []string{key, "0X" + strings.ToUpper(key) + "\r\n", "\ufeff'" + key + "'", key[:63] + "٣", key + "0", ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		digits, err := keyDigits(text)
		if err != nil {
			if strings.Contains(err.Error(), key[:8]) {
				t.Fatalf("the error repeats the key: %v", err)
			}
			return
		}
		if raw, err := hex.DecodeString(digits); err != nil || len(raw) != 32 || hex.EncodeToString(raw) != digits {
			t.Fatalf("%q was read as %q", text, digits)
		}
	})
}
