package action

import (
	"errors"
	"fmt"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/node"
)

// TokenSetup has a private token encrypt for the wallet's own key.
var TokenSetup = describe("private_token_setup", descriptor{complete: namesToken, target: namedToken, recipe: (*recipe).setUpToken})

// NewTokenSetup returns the intent to have a private token encrypt for the wallet's own key.
func NewTokenSetup(wallet common.Address, asset *manifest.Asset) Intent {
	return Intent{Kind: TokenSetup, Wallet: wallet, Asset: asset}
}

func namesToken(in Intent) bool { return in.Asset != nil }

func namedToken(in Intent) manifest.Key { return in.Asset.Key }

func (r *recipe) setUpToken() error {
	if !r.Asset.Tradable() {
		return untradable(r.Asset)
	}
	if !r.Asset.IsPrivate() {
		return fault.Invalid("asset", "%s is not a private token", r.Asset)
	}
	r.name("Set up", "", "Set up %s", r.Asset)
	r.effects.Object = "token" // Only a batch's button names it.
	r.term("Effect", fmt.Sprintf("%s encrypts the wallet's balance for the wallet's own key", r.Asset))
	return r.call("setAccountEncryptionAddress", setupGas, r.Wallet)
}

// NeedsSetup queues whether a private token encrypts the wallet's balance for another address.
func NeedsSetup(b *node.Batch, wallet common.Address, asset *manifest.Asset) node.Result[bool] {
	read := readEncryptedFor(b, asset, wallet)
	return mapped(b, read, func(encryptedFor common.Address) bool { return isForeign(encryptedFor, wallet) })
}

func isForeign(encryptedFor, wallet common.Address) bool {
	return encryptedFor != (common.Address{}) && encryptedFor != wallet
}

// SetupNeeded is the cause of a PRIVACY_SETUP_REQUIRED or PRIVATE_TOKEN_SETUP_REQUIRED error.
type SetupNeeded struct{ Assets []*manifest.Asset }

func (*SetupNeeded) Error() string { return "private tokens need setting up" }

// SetupAssets returns the private tokens that err asks the owner to set up.
func SetupAssets(err error) []*manifest.Asset {
	if needed, ok := errors.AsType[*SetupNeeded](err); ok {
		return needed.Assets
	}
	return nil
}

func privateOnly(assets []*manifest.Asset) []*manifest.Asset {
	return slices.DeleteFunc(slices.Clone(assets), func(asset *manifest.Asset) bool { return !asset.IsPrivate() })
}

func (r *recipe) requireKey() error {
	if r.preview() || !r.key().IsZero() {
		return nil
	}
	return fault.New(fault.PrivacySetupRequired, "this action needs the wallet's privacy key").
		Then("Ask the owner to enable private trading in the app, then prepare the action again.").
		Because(&SetupNeeded{privateOnly(r.effects.Pair)})
}

// checkSetup comes before the owner's answers are needed, so that nobody types them in vain.
func (r *recipe) checkSetup() error {
	spent := privateOnly(r.Spendable())
	if r.preview() || len(spent) == 0 {
		return nil
	}
	if err := r.requireKey(); err != nil {
		return err
	}
	foreign := slices.DeleteFunc(spent, func(asset *manifest.Asset) bool {
		holding := r.facts.Holdings[asset.Symbol]
		return holding == nil || !isForeign(holding.EncryptedFor, r.Wallet)
	})
	if len(foreign) == 0 {
		return nil
	}
	return fault.New(fault.PrivateTokenSetupRequired, "%s encrypts this wallet's balance for another address", foreign[0]).
		Then("Ask the owner to set the token up in the app, then prepare the action again.").
		Because(&SetupNeeded{foreign})
}
