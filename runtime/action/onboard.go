package action

import (
	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/coti"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/manifest"
)

// Onboard fetches the wallet's privacy key.
var Onboard = describe("privacy_onboarding", descriptor{target: func(Intent) manifest.Key { return manifest.Onboarding }, recipe: (*recipe).onboard})

// NewOnboarding returns the intent to fetch the wallet's privacy key.
func NewOnboarding(wallet common.Address, publicKey, signedEK []byte) Intent {
	return Intent{Kind: Onboard, Wallet: wallet, PublicKey: publicKey, SignedEK: signedEK}
}

func (r *recipe) onboard() error {
	r.name("Enable", "", "Enable private trading")
	r.disclose("Anyone can see that the wallet fetched its privacy key. Only this app can open the key.")
	if r.preview() {
		return r.withhold("onboardAccount", coti.OnboardingGas)
	}
	if len(r.PublicKey) == 0 || len(r.SignedEK) == 0 {
		return fault.New(fault.InvalidInput, "onboarding needs a signed public key")
	}
	return r.call("onboardAccount", coti.OnboardingGas, []byte(r.PublicKey), []byte(r.SignedEK))
}
