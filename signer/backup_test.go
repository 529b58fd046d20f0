package signer

import (
	"strings"
	"testing"

	"chainwhisper/runtime/fault"
)

func FuzzKeyFile(f *testing.F) {
	f.Add(firstKey + "\r\n")
	f.Add("CHAINWHISPER_SIGNER_PRIVATE_KEY=" + firstKey + "0")
	f.Add(`{"privateKey":"` + firstKey + `"`)
	f.Add(`{"format":"chainwhisper-backup/1","keystore":{"version":3},"store":"AAAA"}`)
	f.Add(`{"version":3,"crypto":{"cipher":"aes-128-ctr","kdf":"scrypt","kdfparams":{"n":2,"r":"8","p":1,"dklen":0,"salt":""}}}`)
	f.Add(`{"version":3,"crypto":{"cipher":"aes-128-ctr","kdf":"pbkdf2","kdfparams":{"c":1,"prf":"hmac-sha256","dklen":8,"salt":""}}}`)
	f.Fuzz(func(t *testing.T, text string) {
		_, _, err := readKeyFile([]byte(text), passphrase)
		if err != nil && (fault.From(err).Code == fault.Internal || strings.Contains(err.Error(), firstKey[2:])) {
			t.Errorf("the refusal names no cause, or repeats the key: %v", err)
		}
	})
}
