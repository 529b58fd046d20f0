package action

import (
	"fmt"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/contract"
	"chainwhisper/runtime/coti"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/manifest"
)

// The recipes that only the signer starts.

func (r *recipe) onboard() error {
	r.effects.Title, r.effects.Verb = "Enable private trading", "Enable"
	r.disclose("Anyone can see that the wallet fetched its privacy key. Only this app can open the key.")
	if r.preview() {
		r.withhold("onboardAccount", coti.OnboardingGas)
		return nil
	}
	if len(r.PublicKey) == 0 || len(r.SignedEK) == 0 {
		return fault.New(fault.InvalidInput, "onboarding needs a signed public key")
	}
	return r.call("onboardAccount", coti.OnboardingGas, []byte(r.PublicKey), []byte(r.SignedEK))
}

// withhold adds the Call of a preview that has none of its arguments.
func (r *recipe) withhold(method string, gas uint64) {
	r.steps = append(r.steps, Step{Role: Call, To: r.target().Address(), Method: method, Value: new(big.Int), Gas: gas})
}

func (r *recipe) setUpToken() error {
	if !r.Asset.Tradable() {
		return untradable(r.Asset)
	}
	if !r.Asset.IsPrivate() {
		return fault.Invalid("asset", "%s is not a private token", r.Asset)
	}
	r.effects.Title, r.effects.Verb = fmt.Sprintf("Set up %s", r.Asset), "Set up"
	r.term("Effect", fmt.Sprintf("%s encrypts the wallet's balance for the wallet's own key", r.Asset))
	return r.call("setAccountEncryptionAddress", setupGas, r.Wallet)
}

// isSpender reports whether the wallet ever approves this contract.
func isSpender(key manifest.Key) bool {
	return slices.Contains(manifest.Escrows, key) ||
		slices.ContainsFunc(manifest.Mainnet().Bridges, func(b manifest.Bridge) bool { return b.Key == key })
}

func (r *recipe) clearAllowance() error {
	if !r.Asset.Tradable() {
		return untradable(r.Asset)
	}
	if r.Asset.IsNative() || !isSpender(r.Spender) {
		return fault.Invalid("asset", "only a token's allowance to an escrow or a bridge can be cleared")
	}
	r.effects.Title, r.effects.Verb = fmt.Sprintf("Clear a %s allowance", r.Asset), "Clear allowance"
	r.term("Spender", fmt.Sprintf("%s (%s)", r.Spender, manifest.Hex(r.Spender.Address())))
	step, err := r.approve(Call, Allowance{r.Asset, r.Spender}, new(big.Int))
	r.steps = []Step{step}
	return err
}

func (r *recipe) sendMessage() error {
	if r.Recipient == (common.Address{}) || r.Recipient == r.Wallet {
		return fault.Invalid("to", "a message goes to another wallet's address")
	}
	r.effects.Title, r.effects.Verb, r.effects.Counterparty = "Send a private message", "Send message", r.Recipient
	r.disclose("Sender, recipient, time and length are public. The message is encrypted, and can never be deleted.")
	gas := r.TextGas
	if r.Text != "" || !r.preview() || gas == 0 {
		chunks, err := coti.Chunks(r.Text)
		if err != nil {
			return fault.New(fault.UnsafeMessage, "%v", err)
		}
		gas = coti.MessageGas(chunks)
	}
	method := "sendMultipartMessage"
	if gas <= coti.MessageGas([]string{string(make([]byte, coti.MaxMessageBytes/coti.MaxChunks))}) {
		method = "sendMessage"
	}
	// A twentieth more keeps the longest message within the ceiling of 60,000,000.
	gas += gas / 20
	if r.preview() {
		r.withhold(method, gas)
		return nil
	}
	if err := r.requireKey(); err != nil {
		return err
	}
	message, err := r.private.Account.EncryptMessage(contract.Of(manifest.Messaging).Address, r.Text)
	if err != nil {
		return err
	}
	method, chunks := message.Call()
	return r.call(method, gas, r.Recipient, chunks)
}
