package api

import (
	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/order"
	"chainwhisper/runtime/tool"
)

// PrivateState decrypts for an agent.
var PrivateState = tool.Def[PrivateStateArgs, Answer[Disclosure]]{
	Name: "chainwhisper_private_state",
	Description: "Returns private balances, or an order's hidden inventory, fills and sealed terms, once the owner or a policy " +
		"consents. Use it before filling a direct or unlisted order. For public data use chainwhisper_balances or chainwhisper_get_order.",
	Hints: tool.Hints{ReadOnly: true},
	Shape: tool.Signer,
}

// PrivateStateArgs are the arguments of PrivateState.
type PrivateStateArgs struct {
	Query    PrivateQuery `json:"query" required:"true" desc:"What to decrypt."`
	PolicyID string       `json:"policyId" max:"128" desc:"Let this policy decide instead of the owner."`
}

// PrivateQuery names balances or one order.
type PrivateQuery struct {
	Kind         string            `json:"kind" required:"true" enum:"balances,order" desc:"Give assets, or order."`
	Assets       []*manifest.Asset `json:"assets" max:"16" desc:"Private tokens."`
	Order        tool.Order        `json:"order" desc:"Handle or app link."`
	Route        string            `json:"route" enum:"one-off,recurring" desc:"With orderId, instead of order."`
	OrderID      tool.ID           `json:"orderId" desc:"A hidden order's number."`
	FromBlock    int64             `json:"fromBlock" min:"0" desc:"Skip earlier fills."`
	ReceiptLimit int               `json:"receiptLimit" min:"1" max:"50" default:"20" desc:"Newest fills to list."`
}

// BalancesQuery is the Kind of a PrivateQuery that names assets. The other names an order.
const BalancesQuery = "balances"

// Disclosure is the value of PrivateState. It is the only result that holds decrypted amounts.
type Disclosure struct {
	Version       string         `json:"version"`
	Wallet        common.Address `json:"wallet"`
	Authorization Consent        `json:"authorization"`
	Data          PrivateData    `json:"data"`
}

// Consent says who allowed a disclosure.
type Consent struct {
	Mode     string `json:"mode"`
	PolicyID string `json:"policyId,omitempty"`
}

// PrivateData has either the balances or the order.
type PrivateData struct {
	Kind     string           `json:"kind"`
	Balances []PrivateBalance `json:"balances,omitempty"`
	*PrivateOrder
}

// PrivateBalance is one token's balance, in base units and in whole tokens.
type PrivateBalance struct {
	Symbol       string         `json:"symbol"`
	Token        common.Address `json:"token"`
	Decimals     int            `json:"decimals"`
	AmountAtomic string         `json:"amountAtomic"`
	Amount       string         `json:"amount"`
}

// PrivateOrder is what the wallet can decrypt of one order. An absent amount is unavailable, not zero.
type PrivateOrder struct {
	Route     string     `json:"route"`
	OrderID   string     `json:"orderId"`
	Order     order.ID   `json:"order"`
	Role      string     `json:"role"`
	OrderType order.Type `json:"orderType"`

	OfferAsset     string `json:"offerAsset,omitempty"`
	RequestAsset   string `json:"requestAsset,omitempty"`
	RemainingOffer string `json:"remainingOfferAmountAtomic,omitempty"`
	// FilledOffer and FilledRequest sum the wallet's receipts since fromBlock, listed or not.
	FilledOffer   string `json:"filledOfferAmountAtomic,omitempty"`
	FilledRequest string `json:"filledRequestAmountAtomic,omitempty"`
	Terms         *Terms `json:"terms,omitempty"`
	// TermsError says why a hidden order's sealed terms are missing.
	TermsError *fault.Error `json:"termsError,omitempty"`

	BaseAsset      string  `json:"baseAsset,omitempty"`
	QuoteAsset     string  `json:"quoteAsset,omitempty"`
	BaseInventory  string  `json:"privateBaseInventoryAtomic,omitempty"`
	QuoteInventory string  `json:"privateQuoteInventoryAtomic,omitempty"`
	ExecutionCount *uint32 `json:"executionCount,omitempty"`

	ReceiptTotal      string        `json:"privateFillReceiptTotal"`
	Receipts          []FillReceipt `json:"receipts"`
	ReceiptsTruncated bool          `json:"receiptsTruncated"`
}

// Terms is a one-off order's amounts at its creation.
type Terms struct {
	Offer   TermAmount `json:"offer"`
	Request TermAmount `json:"request"`
	Warning string     `json:"warning,omitempty"`
}

// TermAmount is one side of Terms.
type TermAmount struct {
	Asset        string `json:"asset"`
	Amount       string `json:"amount"`
	AmountAtomic string `json:"amountAtomic"`
	// Unverified is set when only another wallet's word supports the amount.
	Unverified bool `json:"unverified"`
}

// FillReceipt is one fill of a hidden order. Only the maker's has what remained.
type FillReceipt struct {
	FillIndex       string         `json:"fillIndex"`
	Filler          common.Address `json:"filler"`
	TransactionHash common.Hash    `json:"transactionHash"`
	BlockNumber     uint64         `json:"blockNumber"`

	Offer          string `json:"offerAmountAtomic,omitempty"`
	Request        string `json:"requestAmountAtomic,omitempty"`
	RemainingOffer string `json:"remainingOfferAmountAtomic,omitempty"`

	// Side is the maker's.
	Side           order.Side `json:"side,omitempty"`
	Base           string     `json:"baseAmountAtomic,omitempty"`
	Quote          string     `json:"quoteAmountAtomic,omitempty"`
	RemainingBase  string     `json:"remainingBaseInventoryAtomic,omitempty"`
	RemainingQuote string     `json:"remainingQuoteInventoryAtomic,omitempty"`
}
