package swap

import (
	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/planner/prepare"
	"chainwhisper/planner/venue"
	"chainwhisper/runtime/amount"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/manifest"
)

const exactOutput = "buy"

type arguments struct {
	SellAsset  *manifest.Asset `json:"sellAsset" desc:"Symbol or address of what you pay."`
	BuyAsset   *manifest.Asset `json:"buyAsset" desc:"What you receive."`
	Amount     string          `json:"amount" desc:"Decimal string of whole tokens."`
	InputMode  string          `json:"inputMode" enum:"sell,buy" default:"sell" desc:"Whether amount is of sellAsset or of buyAsset."`
	LimitPrice string          `json:"limitPrice" desc:"Most sellAsset to pay for ONE buyAsset, as a decimal string."`
	QuoteOnly  bool            `json:"quoteOnly" desc:"Return the selection without a plan."`
	Split      bool            `json:"split" desc:"Allow up to 12 orders under one review; not atomic."`
	Wallet     *common.Address `json:"wallet" desc:"Default: the app's wallet."`
}

func (args arguments) missing(hasWallet bool) []prepare.Missing {
	var missing []prepare.Missing
	require := func(given bool, field, reason string) {
		if !given {
			missing = append(missing, prepare.Missing{Field: field, Reason: reason, Editable: true})
		}
	}
	require(hasWallet || args.QuoteOnly, "wallet", "The app has no wallet yet, so give the wallet's address.")
	require(args.SellAsset != nil, "sellAsset", "Name the asset to pay.")
	require(args.BuyAsset != nil, "buyAsset", "Name the asset to receive.")
	require(args.Amount != "", "amount", "Give the amount to pay, or with inputMode buy the amount to receive.")
	return missing
}

func (args arguments) read(v *venue.Venue) (s *search, missing []prepare.Missing, err error) {
	wallet, hasWallet := v.WalletOr(args.Wallet)
	if missing := args.missing(hasWallet); len(missing) > 0 {
		return nil, missing, nil
	}
	if err := args.checkAssets(); err != nil {
		return nil, nil, err
	}
	s = &search{wallet: wallet, quoteOnly: args.QuoteOnly}
	s.request = request{pay: args.SellAsset, get: args.BuyAsset, exactOutput: args.InputMode == exactOutput, split: args.Split}
	counted := s.pay
	if s.exactOutput {
		counted = s.get
	}
	if s.amount, err = counted.Parse("amount", args.Amount); err != nil {
		return nil, nil, err
	}
	if s.amount.Sign() == 0 {
		return nil, nil, fault.Invalid("amount", "amount must be more than 0")
	}
	if args.LimitPrice == "" {
		return s, nil, nil
	}
	if s.limit, err = amount.ParseDecimal(args.LimitPrice); err != nil {
		return nil, nil, fault.Invalid(limitField, "%s %v", limitField, err)
	}
	if s.limit.Sign() == 0 {
		return nil, nil, fault.Invalid(limitField, "%s must be more than 0", limitField).Then("Leave it out for no limit.")
	}
	return s, nil, nil
}

func (args arguments) checkAssets() error {
	untradable := func(field string, asset *manifest.Asset) error {
		return fault.New(fault.Unsupported, "the escrows cannot move %s", asset).At(field).Then("Choose another asset.")
	}
	switch {
	case args.SellAsset.Is(args.BuyAsset):
		return fault.Invalid("buyAsset", "buyAsset must differ from sellAsset")
	case !args.SellAsset.Tradable():
		return untradable("sellAsset", args.SellAsset)
	case !args.BuyAsset.Tradable():
		return untradable("buyAsset", args.BuyAsset)
	}
	return nil
}
