package policy

import (
	"cmp"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/price"
	"chainwhisper/runtime/timefmt"
	"chainwhisper/signer/owner"
	"chainwhisper/signer/policy/proposal"
)

const (
	day             = 24 * time.Hour
	defaultDuration = 8 * time.Hour
	// defaultWorstPrice is 10%, for a policy that brings no price bound of its own.
	defaultWorstPrice = 1000
	maxCounterparties = 64
)

// Context is what a proposal is resolved against.
type Context struct {
	Agent    string
	Wallet   common.Address
	Manifest *manifest.Manifest
	// Now is in the owner's time zone, which the review uses.
	Now time.Time
	// Holdings has the public balances and any decrypted private ones. A nil amount counts as nothing.
	Holdings []owner.Balance
	Prices   *price.Snapshot
}

// resolution is terms in the making.
type resolution struct {
	Terms
	context Context
	// suggested marks the limits that we chose and the agent did not. The owner may raise those.
	suggested map[limit]bool
	// presetLimits are the preset's own figures.
	presetLimits amounts
}

// Resolve checks a proposal and fills in what it leaves out.
func Resolve(p proposal.Proposal, c Context) (Draft, error) {
	// The owner may change the consent, and with it the balances that a preset counts.
	without, withoutErr := resolve(p, c, false)
	with, withErr := resolve(p, c, true)
	if err := cmp.Or(withoutErr, withErr); err != nil {
		return Draft{}, err
	}
	without.Loosened = without.exceedsPreset()
	with.Loosened = without.Loosened
	d := Draft{context: c, withoutConsent: without.Terms, withConsent: with.Terms, suggested: without.suggested, consentAsked: p.Private}
	d.terms = d.proposed(p.Private)
	return d, nil
}

// Compose starts a policy that the owner makes without an agent's proposal, for draft.Agent.
func Compose(draft owner.PolicyDraft, c Context) (Draft, error) {
	c.Agent = draft.Agent
	d, err := Resolve(proposal.Proposal{Preset: strings.ToLower(draft.Preset), Pairs: draft.Pairs, Duration: draft.Duration.String()}, c)
	d.ownersOwn = true
	return d, err
}

func resolve(p proposal.Proposal, c Context, private bool) (*resolution, error) {
	r := &resolution{context: c, suggested: map[limit]bool{}, Terms: Terms{
		Agent: c.Agent, Wallet: c.Wallet, ChainID: c.Manifest.ChainID, ManifestHash: c.Manifest.Hash(),
		Full: p.Mode == "full", Private: private, Limits: amounts{},
	}}
	form := r.readShort
	switch {
	case r.Full:
		form = r.readFull
	case p.Scope != nil || p.Limits != nil:
		form = r.readLong
	}
	for _, read := range []func(proposal.Proposal) error{r.readBinding, r.readTimes, form, r.readCounterparties, r.readGuards} {
		if err := read(p); err != nil {
			return nil, err
		}
	}
	if !c.Now.Before(r.ExpiresAt) {
		return nil, fault.New(PolicyExpired, "the proposal has already expired").At("proposal.expiresAt").Then("Give a duration, such as 8h.")
	}
	return r, nil
}

// invalid refuses one field of the proposal. The format continues the field's name.
func invalid(field, format string, args ...any) *fault.Error {
	field = "proposal." + field
	return fault.New(InvalidProposal, field+" "+format, args...).At(field).Then("Correct the proposal and ask again.")
}

func item(field string, index int) string { return field + "[" + strconv.Itoa(index) + "]" }

func resolveAsset(field, text string) (*manifest.Asset, error) {
	asset, err := manifest.ResolveAsset("proposal."+field, text)
	if err != nil {
		return nil, fault.From(err).Recoded(InvalidProposal)
	}
	return asset, nil
}

func resolvePair(field, sellText, buyText string) (Pair, error) {
	sell, sellErr := resolveAsset(field, sellText)
	buy, buyErr := resolveAsset(field, buyText)
	if err := cmp.Or(sellErr, buyErr); err != nil {
		return Pair{}, err
	}
	if sell.Is(buy) || !sell.Tradable() || !buy.Tradable() {
		return Pair{}, invalid(field, "must name two different assets that can be traded")
	}
	return Pair{sell, buy}, nil
}

// choose returns the distinct values that are named, each of which must be among known.
func choose[T ~string](field string, named []string, known []T) ([]T, error) {
	var chosen []T
	for i, name := range named {
		if !slices.Contains(known, T(name)) {
			return nil, invalid(item(field, i), "must be one of %s", join(known, func(value T) string { return string(value) }))
		}
		chosen = append(chosen, T(name))
	}
	slices.Sort(chosen)
	return slices.Compact(chosen), nil
}

func join[T any](values []T, word func(T) string) string {
	return strings.Join(mapped(values, word), ", ")
}

func mapped[T, U any](values []T, convert func(T) U) []U {
	converted := make([]U, len(values))
	for i, value := range values {
		converted[i] = convert(value)
	}
	return converted
}

func (r *resolution) readBinding(p proposal.Proposal) error {
	const next = "Leave it out: the signer fills it in."
	switch {
	case p.Wallet != nil && *p.Wallet != r.Wallet:
		return fault.New(WalletMismatch, "the signer's wallet is %s", manifest.Hex(r.Wallet)).At("proposal.wallet").Then(next)
	case p.ChainID != nil && *p.ChainID != r.ChainID:
		return fault.New(ChainMismatch, "the signer's chain id is %d", r.ChainID).At("proposal.chainId").Then(next)
	case p.ManifestHash != "" && !strings.EqualFold(p.ManifestHash, r.ManifestHash.Hex()):
		return fault.New(ManifestMismatch, "the proposal is for another manifest than the signer's").At("proposal.manifestHash").Then(next)
	case p.Version != "" && p.Version != proposal.Version:
		return invalid("version", "must be %s", proposal.Version)
	case p.Mode != "" && p.Mode != "bounded" && !r.Full:
		return invalid("mode", "must be bounded or full")
	case p.Surface != nil && (!*p.Surface || !r.Full):
		return invalid("allowlistedEconomicSurface", "can only be true, and only in full mode")
	}
	return nil
}

func (r *resolution) readTimes(p proposal.Proposal) (err error) {
	r.StartsAt = r.context.Now.UTC().Truncate(time.Second)
	if p.StartsAt != "" {
		if r.StartsAt, err = parseTime("startsAt", p.StartsAt); err != nil {
			return err
		}
	}
	field := "duration"
	switch {
	case p.ExpiresAt != "" && p.Duration != "":
		return invalid(field, "cannot be given with expiresAt")
	case p.ExpiresAt != "":
		field = "expiresAt"
		r.ExpiresAt, err = parseTime(field, p.ExpiresAt)
	case p.Duration != "":
		duration, ok := timefmt.ParseSpan(p.Duration)
		if !ok {
			return invalid(field, "must be such as 90m, 8h or 7d")
		}
		r.ExpiresAt = r.StartsAt.Add(duration).Truncate(time.Millisecond)
	default:
		r.ExpiresAt = r.StartsAt.Add(defaultDuration)
	}
	if err != nil {
		return err
	}
	if span := r.ExpiresAt.Sub(r.StartsAt); span <= 0 || span > r.longest() || r.ExpiresAt.Year() > lastYear {
		return invalid(field, "must give a span above zero and at most 30 days, or 24 hours in full mode")
	}
	return nil
}

// lastYear is the last that RFC 3339 can write in every time zone.
const lastYear = 9998

func parseTime(field, text string) (time.Time, error) {
	parsed, err := time.Parse(time.RFC3339, text)
	if err != nil {
		return time.Time{}, invalid(field, "must be an RFC 3339 time, such as 2027-01-02T15:00:00Z")
	}
	return parsed.UTC().Truncate(time.Millisecond), nil
}

func (r *resolution) readFull(p proposal.Proposal) error {
	switch {
	case p.Scope != nil:
		return invalid("scope", "cannot be given in full mode")
	case p.Limits != nil:
		return invalid("limits", "cannot be given in full mode")
	case p.AnyPublicMaker != nil && !*p.AnyPublicMaker:
		return invalid("anyPublicMaker", "cannot be false in full mode")
	}
	r.suggest(worstPrice.limit(), big.NewInt(defaultWorstPrice))
	return refuseShortFields(p, "in full mode")
}

// refuseShortFields keeps a field that would have no effect from looking like a limit.
func refuseShortFields(p proposal.Proposal, where string) error {
	names := []string{"preset", "pairs", "budgets", "prices", "actions", "bridges"}
	for i, size := range []int{len(p.Preset), len(p.Pairs), len(p.Budgets), len(p.Prices), len(p.Actions), len(p.Bridges)} {
		if size > 0 {
			return invalid(names[i], "cannot be given %s", where)
		}
	}
	return nil
}

func (r *resolution) readCounterparties(p proposal.Proposal) error {
	named := slices.Concat(r.Scope.Counterparties, p.Counterparties)
	slices.SortFunc(named, common.Address.Cmp)
	r.Scope.Counterparties = slices.Compact(named)
	if len(r.Scope.Counterparties) > maxCounterparties || r.Scope.names(common.Address{}) {
		return invalid("counterparties", "can hold at most %d addresses, and not the zero address", maxCounterparties)
	}
	if p.AnyPublicMaker != nil {
		r.Scope.AnyPublicMaker = *p.AnyPublicMaker
	}
	return nil
}

// readGuards reads the limits that every form can carry.
func (r *resolution) readGuards(p proposal.Proposal) error {
	count := func(value *int) string {
		if value == nil {
			return ""
		}
		return strconv.Itoa(*value)
	}
	texts := []string{p.DailyLoss, p.WorstPrice, count(p.OpenOrders), count(p.ActionsPerMinute)}
	for i, m := range []measure{dailyLoss, worstPrice, openOrders, actionsPerMinute} {
		if m.limit().unit() == inCount && strings.HasPrefix(texts[i], "-") {
			return invalid(string(m), "must not be negative")
		}
		if err := r.set(m.limit(), string(m), texts[i]); err != nil {
			return err
		}
	}
	return nil
}

// set takes a limit that the agent wrote in whole units, if it did.
func (r *resolution) set(l limit, field, text string) error {
	if text == "" {
		return nil
	}
	value, err := l.parse(text)
	if err != nil {
		return invalid(field, "%v", err)
	}
	r.Limits[l] = value
	delete(r.suggested, l)
	return nil
}

func (r *resolution) suggest(l limit, value *big.Int) {
	r.Limits[l] = value
	r.suggested[l] = true
}

func (r *resolution) allowAssets(assets ...*manifest.Asset) {
	for _, asset := range assets {
		if !r.Scope.hasAsset(asset) {
			r.Scope.Assets = append(r.Scope.Assets, asset)
		}
	}
}
