package leak

import (
	"crypto/sha512"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/cosmos/go-bip39"
)

func TestWordListIsBIP39(t *testing.T) {
	if !slices.Equal(wordList(), bip39.EnglishWordList) || !slices.IsSorted(wordList()) {
		t.Error("the word list is not the sorted English one")
	}
}

func TestFindsPhrasesOfEveryLength(t *testing.T) {
	for size := 16; size <= 32; size += 4 {
		entropy := sha512.Sum512([]byte{byte(size)})
		phrase, err := bip39.NewMnemonic(entropy[:size])
		if err != nil {
			t.Fatal(err)
		}
		var numbered string
		for i, word := range strings.Fields(phrase) {
			numbered += fmt.Sprintf("%d. %s\r\n", i+1, word)
		}
		for _, text := range []string{phrase, "please use " + phrase + " today", strings.ToUpper(phrase), numbered} {
			if !InText(text) {
				t.Errorf("missed %q", text)
			}
		}
	}
}

func TestInText(t *testing.T) {
	for text, want := range map[string]bool{
		"key: sk_live_abcdefghijklmnopqrst":      true,
		"PK_abcdefghijklmnopqrst":                true,
		"task_force_for_the_long_negotiation":    false,
		"sk_short":                               false,
		strings.Repeat("abandon ", 11) + "about": true,
		strings.Repeat("abandon ", 12):           false, // a wrong checksum
		"I can sell 500 at 0.031 until tomorrow": false,
	} {
		if InText(text) != want {
			t.Errorf("InText(%q) = %t", text, !want)
		}
	}
}

func TestIsCredentialName(t *testing.T) {
	for name, want := range map[string]bool{"private_key": true, "walletPassword": true, "SEED": true, "note": false, "seeded": false} {
		if IsCredentialName(name) != want {
			t.Errorf("IsCredentialName(%q) = %t", name, !want)
		}
	}
}
