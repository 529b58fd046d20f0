// Package proposal holds what agents send and read about policies. It has no store behind
// it, so that the shim can list the tools cheaply.
package proposal

import (
	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/tool"
)

// Version names the long format.
const Version = "cw.autonomy-policy/1"

// Request is the arguments of chainwhisper_request_autonomy.
type Request struct {
	Proposal Proposal `json:"proposal" required:"true" desc:"Often just {\"pairs\":[\"COTI/USDC.e\"],\"duration\":\"8h\"}. Other fields override the preset."`
}

// Proposal is a policy as an agent asks for it: short (a preset and what overrides it),
// long (Scope and Limits), or full autonomy.
type Proposal struct {
	Preset   string   `json:"preset,omitempty" enum:"conservative,standard,pro" desc:"Limits as shares of holdings; default standard"`
	Pairs    []string `json:"pairs,omitempty" desc:"BASE/QUOTE, both directions"`
	Duration string   `json:"duration,omitempty" desc:"Default 8h; at most 30d (full: 24h)"`
	Budgets  []Budget `json:"budgets,omitempty" desc:"Spending in whole tokens"`
	Prices   []Price  `json:"prices,omitempty" desc:"Price bands in quote per base"`
	Actions  []string `json:"actions,omitempty" desc:"Allowed action kinds; default all"`
	Bridges  []string `json:"bridges,omitempty" desc:"Privacy Portal pairs, such as coti"`

	Counterparties []common.Address `json:"counterparties,omitempty" desc:"Trusted addresses; needed for direct orders and unenforced payouts"`
	AnyPublicMaker *bool            `json:"anyPublicMaker,omitempty" desc:"Fill anyone's public order; default true unless counterparties are given"`

	DailyLoss        string `json:"dailyLoss,omitempty" desc:"Daily stop, USD"`
	WorstPrice       string `json:"worstPrice,omitempty" desc:"Percent worse than the reference price"`
	OpenOrders       *int   `json:"openOrders,omitempty" desc:"Most at once"`
	ActionsPerMinute *int   `json:"actionsPerMinute,omitempty" desc:"Rate limit"`

	Private bool   `json:"agentVisiblePrivateAmounts,omitempty" desc:"Ask to choose and read private amounts"`
	Mode    string `json:"mode,omitempty" enum:"bounded,full" desc:"full has no scope or budget"`

	StartsAt     string          `json:"startsAt,omitempty" desc:"RFC 3339; default now"`
	ExpiresAt    string          `json:"expiresAt,omitempty" desc:"RFC 3339, instead of duration"`
	Version      string          `json:"version,omitempty" desc:"Long form: cw.autonomy-policy/1"`
	Wallet       *common.Address `json:"wallet,omitempty" desc:"Default the signer's"`
	ChainID      *uint64         `json:"chainId,omitempty" desc:"Default the signer's"`
	ManifestHash string          `json:"manifestHash,omitempty" desc:"Default the signer's"`
	Surface      *bool           `json:"allowlistedEconomicSurface,omitempty" desc:"Long form, full mode: true"`
	Scope        *Scope          `json:"scope,omitempty" desc:"Long form, instead of pairs"`
	Limits       *Limits         `json:"limits,omitempty" desc:"Long form, in atomic units"`
}

// Budget is what may be spent of one asset.
type Budget struct {
	Asset     string `json:"asset" required:"true" desc:"Symbol"`
	PerAction string `json:"perAction,omitempty" desc:"In one action"`
	Daily     string `json:"daily,omitempty" desc:"In any 24 hours"`
	Total     string `json:"total,omitempty" desc:"In all"`
}

// Price bounds both directions of one pair.
type Price struct {
	Pair    string `json:"pair" required:"true" desc:"One of pairs"`
	MinSell string `json:"minSell,omitempty" desc:"Sell base at no less"`
	MaxBuy  string `json:"maxBuy,omitempty" desc:"Buy base at no more"`
}

// Scope is what a bounded policy may touch, in the long format.
type Scope struct {
	Actions        []string         `json:"allowedActions" required:"true"`
	Assets         []string         `json:"allowedAssets" required:"true"`
	Pairs          []Pair           `json:"allowedPairs"`
	OrderTypes     []string         `json:"allowedOrderTypes"`
	Counterparties []common.Address `json:"allowedCounterparties"`
	Routes         []Route          `json:"allowedBridgeRoutes"`
	Messaging      Messaging        `json:"messaging"`
}

// Pair is a direction of trade, from the wallet's side.
type Pair struct {
	Sell string `json:"sellAsset" required:"true"`
	Buy  string `json:"buyAsset" required:"true"`
}

// Route is a Privacy Portal pair and direction.
type Route struct {
	Pair      string `json:"pair" required:"true"`
	Direction string `json:"direction" required:"true"`
}

// Messaging is accepted and repeated, but grants nothing: the owner confirms every message.
type Messaging struct {
	Enabled        bool             `json:"enabled"`
	Counterparties []common.Address `json:"counterparties"`
}

// Limits are the long format's, in atomic units. A result leaves out those that a policy lacks.
type Limits struct {
	PerActionSpend        []Amount `json:"perActionSpend"`
	CumulativeSpend       []Amount `json:"cumulativeSpend"`
	NativeValuePerAction  string   `json:"maximumNativeValuePerAction,omitempty"`
	NativeValueCumulative string   `json:"maximumNativeValueCumulative,omitempty"`
	NetworkFeePerAction   string   `json:"maximumNetworkFeePerAction,omitempty"`
	NetworkFeeCumulative  string   `json:"maximumNetworkFeeCumulative,omitempty"`
	Actions               *int64   `json:"maximumActions,omitempty"`
	Messages              int64    `json:"maximumMessages"`
	Bands                 []Band   `json:"priceBands"`
}

// Amount is atomic units of an asset.
type Amount struct {
	Asset  string `json:"asset" required:"true"`
	Amount string `json:"amount" required:"true"`
}

// Band bounds the atomic units bought per atomic unit sold, inclusively.
type Band struct {
	Sell           string `json:"sellAsset" required:"true"`
	Buy            string `json:"buyAsset" required:"true"`
	MinNumerator   string `json:"minimumBuyPerSellNumerator"`
	MinDenominator string `json:"minimumBuyPerSellDenominator"`
	MaxNumerator   string `json:"maximumBuyPerSellNumerator,omitempty"`
	MaxDenominator string `json:"maximumBuyPerSellDenominator,omitempty"`
}

// ArgumentSchema leaves the long format's fields out of tools/list, which every agent pays to read.
func (*Scope) ArgumentSchema() tool.Schema { return tool.Schema{Type: "object"} }

// ReadArgument implements tool.Argument.
func (s *Scope) ReadArgument(v tool.Value) error {
	type fields Scope
	return v.Into((*fields)(s))
}

// ArgumentSchema is as brief as that of Scope.
func (*Limits) ArgumentSchema() tool.Schema { return tool.Schema{Type: "object"} }

// ReadArgument implements tool.Argument.
func (l *Limits) ReadArgument(v tool.Value) error {
	type fields Limits
	return v.Into((*fields)(l))
}

// Tightening is the arguments of chainwhisper_tighten_limits.
type Tightening struct {
	PolicyID string `json:"policyId" required:"true" desc:"The policy to tighten"`
	Limit    string `json:"limit" required:"true" enum:"perActionSpend,dailySpend,cumulativeSpend,nativeValuePerAction,nativeValueCumulative,networkFeePerAction,networkFeeCumulative,actions,dailyLoss,worstPrice,openOrders,actionsPerMinute" desc:"As named in headroom"`
	Asset    string `json:"asset,omitempty" desc:"Symbol, for the three spend limits"`
	Value    string `json:"value" required:"true" desc:"New maximum: whole tokens, USD, percent or a count"`
}
