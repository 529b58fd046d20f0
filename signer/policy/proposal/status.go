package proposal

// Status is the result of chainwhisper_autonomy_status and chainwhisper_pause_autonomy.
type Status struct {
	GlobalPaused bool    `json:"globalPaused"`
	Policies     []Entry `json:"policies"`
	// Reservations counts those that were not released, settled ones included.
	Reservations int `json:"activeReservationCount"`
}

// Entry is one policy and what is left of it.
type Entry struct {
	Policy Policy `json:"policy"`
	// Remaining is null under full autonomy.
	Remaining *Remaining `json:"remaining"`
	// Headroom is left out once the policy has ended.
	Headroom []Headroom `json:"headroom,omitempty"`
	Note     string     `json:"note,omitempty"`
}

// Policy is a policy as approved, in the long format, with what that format cannot say beside it.
type Policy struct {
	Version      string  `json:"version"`
	Wallet       string  `json:"wallet"`
	ChainID      uint64  `json:"chainId"`
	ManifestHash string  `json:"manifestHash"`
	StartsAt     string  `json:"startsAt"`
	ExpiresAt    string  `json:"expiresAt"`
	Private      bool    `json:"agentVisiblePrivateAmounts"`
	Mode         string  `json:"mode"`
	Surface      bool    `json:"allowlistedEconomicSurface,omitempty"`
	Scope        *Scope  `json:"scope,omitempty"`
	Limits       *Limits `json:"limits,omitempty"`

	Preset         string `json:"preset,omitempty"`
	AnyPublicMaker bool   `json:"anyPublicMaker,omitempty"`
	// Counterparties are those that a full policy names.
	Counterparties []string `json:"counterparties,omitempty"`
	// Maximums is every limit in whole units, such as "perActionSpend USDC.e": "5000".
	// A status has them in its headroom instead.
	Maximums map[string]string `json:"maximums,omitempty"`

	ID          string    `json:"id"`
	ActivatedAt string    `json:"activatedAt"`
	TermsDigest string    `json:"termsDigest"`
	Lifecycle   Lifecycle `json:"lifecycle"`
}

// Lifecycle is a policy's state, and when and why it last changed.
type Lifecycle struct {
	State     string `json:"state"`
	ChangedAt string `json:"changedAt"`
	Reason    string `json:"reason,omitempty"`
}

// Remaining is in atomic units. A budget that the policy lacks is null.
type Remaining struct {
	// SpendByAsset is the lesser of what is left in all and in these 24 hours.
	SpendByAsset []Amount `json:"spendByAsset"`
	NativeValue  *string  `json:"nativeValue"`
	NetworkFee   *string  `json:"networkFee"`
	Actions      *int64   `json:"actions"`
	Messages     int64    `json:"messages"`
}

// Headroom is one limit in whole units.
type Headroom struct {
	Limit string `json:"limit"`
	// Unit is an asset's symbol, USD or %, and absent for a count.
	Unit string `json:"unit,omitempty"`
	Max  string `json:"max"`
	Left string `json:"left"`
}

// Verdict is a dry run's answer when nothing denies the action.
type Verdict struct {
	// Undecided is set when private amounts, which a dry run does not judge, may still deny it.
	Undecided bool `json:"undecided,omitempty"`
	// Exit is set when no budget applies, because the action only leaves our own orders.
	Exit bool `json:"exit,omitempty"`
}
