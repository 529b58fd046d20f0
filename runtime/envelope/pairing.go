package envelope

import (
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"io/fs"
	"path/filepath"
	"strings"

	"chainwhisper/runtime/config"
	"chainwhisper/runtime/fault"
)

// pairingSecret returns the secret that planner and signer share. Whoever is first creates it.
func pairingSecret(network config.Network) (string, error) {
	if network.Config.PairingSecret != "" {
		return network.Config.PairingSecret, nil
	}
	path := cmp.Or(network.Config.PairingFile, filepath.Join(network.Directory, "pairing.key"))
	data, err := config.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		random := make([]byte, 32)
		_, _ = rand.Read(random) // It never fails.
		err = config.CreateFile(path, []byte(base64.RawURLEncoding.EncodeToString(random)+"\n"))
		if err == nil || errors.Is(err, fs.ErrExist) {
			data, err = config.ReadFile(path)
		}
	}
	if err != nil {
		return "", fault.From(err).Recoded(fault.PairingFailed)
	}
	secret := strings.TrimSpace(strings.TrimPrefix(string(data), "\ufeff"))
	if len(secret) < config.MinPairingSecret {
		return "", fault.New(fault.PairingFailed, "the pairing key in %s is damaged", path).
			Then("Ask the owner to delete that file and restart the app. Only plans not yet executed are lost.")
	}
	return secret, nil
}
