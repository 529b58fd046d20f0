// Package policy decides what an agent may sign without asking the owner.
//
// Resolve turns a proposal into a Draft, which the owner reads and revises; Activate stores
// it. Reserve then tests an operation and charges its budgets in the caller's transaction,
// and Live is the last check before each signature. A denial is a *fault.Denial, which wraps
// a *fault.Error. Nothing here reads a clock or the network.
package policy

import (
	"cmp"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/google/uuid"

	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/price"
	"chainwhisper/runtime/timefmt"
	"chainwhisper/signer/owner"
	"chainwhisper/signer/policy/proposal"
	"chainwhisper/signer/store"
)

const policies = store.Table[Policy]("policies")

// State is where a policy is in its life.
type State string

// The states. Revoked and Expired are final.
const (
	Active  State = "active"
	Paused  State = "paused"
	Revoked State = "revoked"
	Expired State = "expired"
)

// Policy is approved terms and their state.
type Policy struct {
	ID          string    `json:"id"`
	Number      uint64    `json:"number"`
	Terms       Terms     `json:"terms"`
	ActivatedAt time.Time `json:"activatedAt"`
	State       State     `json:"state"`
	ChangedAt   time.Time `json:"changedAt"`
	// Revision rises with every change, so that an approval to resume serves only once.
	Revision int `json:"revision"`
}

// Ended reports whether the policy is revoked or expired.
func (p Policy) Ended() bool { return p.State == Revoked || p.State == Expired }

// at returns the policy as it stands at a time, whether or not its expiry is stored yet.
func (p Policy) at(now time.Time) Policy {
	if !p.Ended() && !now.Before(p.Terms.ExpiresAt) {
		p.State, p.ChangedAt = Expired, p.Terms.ExpiresAt
	}
	return p
}

func (p *Policy) become(tx *store.Tx, state State, now time.Time) error {
	p.State, p.ChangedAt = state, now.UTC()
	return p.save(tx)
}

func (p *Policy) save(tx *store.Tx) error {
	p.Revision++
	return policies.Put(tx, p.ID, *p)
}

// Activate stores a draft that the owner has approved. During a pause it starts paused.
func Activate(tx *store.Tx, d Draft, now time.Time, paused bool) (Policy, error) {
	if !now.Before(d.terms.ExpiresAt) {
		return Policy{}, fault.New(PolicyExpired, "the policy expired before it was approved").Then(askAgain)
	}
	number, err := policies.Next(tx)
	if err != nil {
		return Policy{}, err
	}
	p := Policy{ID: uuid.NewString(), Number: number, Terms: d.terms, ActivatedAt: now.UTC()}
	state := Active
	if paused {
		state = Paused
	}
	err = p.become(tx, state, now)
	return p, err
}

var errNoPolicy error = fault.New(NotFound, "this agent has no such policy").At("policyId").Then("Take the id from chainwhisper_autonomy_status.")

// Get returns any agent's policy as it stands now.
func Get(tx *store.Tx, id string, now time.Time) (Policy, error) {
	if uuid.Validate(id) != nil {
		return Policy{}, errNoPolicy
	}
	p, found, err := policies.Get(tx, id)
	if !found {
		return Policy{}, cmp.Or(err, errNoPolicy)
	}
	return p.at(now), nil
}

// getOwn is Get for an agent, to which another's policy does not exist.
func getOwn(tx *store.Tx, agent, id string, now time.Time) (Policy, error) {
	p, err := Get(tx, id, now)
	if err == nil && p.Terms.Agent != agent {
		return Policy{}, errNoPolicy
	}
	return p, err
}

// list returns every policy as it stands now, oldest first, ended ones too.
func list(tx *store.Tx, now time.Time) ([]Policy, error) {
	all, err := stored(tx)
	return mapped(all, func(p Policy) Policy { return p.at(now) }), err
}

func listOwn(tx *store.Tx, agent string, now time.Time) ([]Policy, error) {
	all, err := list(tx, now)
	return slices.DeleteFunc(all, func(p Policy) bool { return p.Terms.Agent != agent }), err
}

// Current returns every agent's policies that have not ended, oldest first.
func Current(tx *store.Tx, now time.Time) ([]Policy, error) {
	all, err := list(tx, now)
	return slices.DeleteFunc(all, Policy.Ended), err
}

// CurrentOf is Current for one agent.
func CurrentOf(tx *store.Tx, agent string, now time.Time) ([]Policy, error) {
	all, err := listOwn(tx, agent, now)
	return slices.DeleteFunc(all, Policy.Ended), err
}

func stored(tx *store.Tx) ([]Policy, error) {
	all, err := policies.List(tx, store.Range{})
	slices.SortFunc(all, func(a, b Policy) int { return cmp.Compare(a.Number, b.Number) })
	return all, err
}

// PauseAll pauses every active policy.
func PauseAll(tx *store.Tx, now time.Time) error {
	current, err := Current(tx, now)
	for _, p := range current {
		if err == nil && p.State == Active {
			err = p.become(tx, Paused, now)
		}
	}
	return err
}

// Revoke ends a policy for good. One that has already ended stays as it is.
func Revoke(tx *store.Tx, id string, now time.Time) (Policy, error) {
	p, err := Get(tx, id, now)
	switch {
	case err != nil, p.State == Revoked:
	case p.State == Expired:
		err = p.save(tx)
	default:
		err = p.become(tx, Revoked, now)
	}
	return p, err
}

// Expire stores the end of each policy whose time has passed, so that turning the clock
// back cannot revive it, and returns those policies.
func Expire(tx *store.Tx, now time.Time) ([]Policy, error) {
	all, err := stored(tx)
	if err != nil {
		return nil, err
	}
	var expired []Policy
	for _, before := range all {
		if p := before.at(now); p.State != before.State {
			if err := p.save(tx); err != nil {
				return nil, err
			}
			expired = append(expired, p)
		}
	}
	return expired, nil
}

// Tighten lowers one limit of an agent's policy, or sets one that it lacks. The outcome
// depends on the terms alone, never on what has been used, so it reveals nothing.
func Tighten(tx *store.Tx, agent string, args proposal.Tightening, now time.Time) (Policy, error) {
	p, err := getOwn(tx, agent, args.PolicyID, now)
	if err := cmp.Or(err, p.checkNotEnded()); err != nil {
		return Policy{}, err
	}
	l, err := p.Terms.limitNamed(args)
	if err != nil {
		return Policy{}, err
	}
	value, err := l.parse(args.Value)
	if err != nil {
		return Policy{}, fault.Invalid("value", "value %v", err)
	}
	switch maximum := p.Terms.Limits[l]; {
	case maximum != nil && value.Cmp(maximum) == 0:
		return p, nil
	case maximum != nil && value.Cmp(maximum) > 0:
		return Policy{}, p.deny(LimitNotLower, "%s is %s, and no tool raises a limit", l, l.unit().exact(maximum))
	}
	p.Terms.Limits[l] = value
	err = p.save(tx)
	return p, err
}

func (t Terms) limitNamed(args proposal.Tightening) (limit, error) {
	m := measure(args.Limit)
	switch {
	case m.rank() < 0:
		return limit{}, fault.Invalid("limit", "limit must be one of those in chainwhisper_autonomy_status")
	case m.limit().rule().perAsset != (args.Asset != ""):
		return limit{}, fault.Invalid("asset", "asset is needed for the three spend limits, and only for them")
	case args.Asset == "":
		return m.limit(), nil
	}
	asset, err := manifest.ResolveAsset("asset", args.Asset)
	if err != nil {
		return limit{}, err
	}
	if !t.Full && !t.Scope.hasAsset(asset) {
		return limit{}, fault.Invalid("asset", "%s is not in this policy", asset)
	}
	return m.of(asset), nil
}

// Use says who wants to use which policy, where and when.
type Use struct {
	Agent    string
	PolicyID string
	Wallet   common.Address
	Manifest *manifest.Manifest
	Now      time.Time
	// Paused is the signer's global pause, which is kept outside the store.
	Paused bool
}

// Usable returns the policy if it can be used now.
func Usable(tx *store.Tx, u Use) (Policy, error) {
	p, err := getOwn(tx, u.Agent, u.PolicyID, u.Now)
	if err != nil {
		return Policy{}, err
	}
	t := p.Terms
	switch {
	case u.Paused:
		err = p.deny(GlobalPaused, "autonomy is paused")
	case p.Ended():
		err = p.checkNotEnded()
	case p.State != Active:
		err = p.deny(PolicyPaused, "the policy is paused")
	case u.Now.Before(t.StartsAt):
		err = p.deny(NotStarted, "the policy starts at %s", timefmt.Format(t.StartsAt))
	case u.Wallet != t.Wallet:
		err = p.deny(WalletMismatch, "the policy is for another wallet")
	case u.Manifest.ChainID != t.ChainID:
		err = p.deny(ChainMismatch, "the policy is for another chain")
	case u.Manifest.Hash() != t.ManifestHash:
		err = p.deny(ManifestMismatch, "the policy is for another set of contracts")
	}
	return p, err
}

func (p Policy) checkNotEnded() error {
	switch p.State {
	case Revoked:
		return p.deny(PolicyRevoked, "the owner revoked the policy")
	case Expired:
		return p.deny(PolicyExpired, "the policy expired at %s", timefmt.Format(p.Terms.ExpiresAt))
	}
	return nil
}

// Resumption is every policy that has not ended, as the owner is shown them.
type Resumption struct {
	Policies []Policy
	// Content is the review.
	Content owner.Content
}

// PrepareResume words the question whether to resume. now is in the owner's time zone, and prices may be nil.
func PrepareResume(tx *store.Tx, now time.Time, prices *price.Snapshot) (Resumption, error) {
	current, err := Current(tx, now)
	if err != nil {
		return Resumption{}, err
	}
	content := owner.Content{Title: "Resume autonomy", Button: "Resume", Guarded: true, Notes: []string{
		"Agents will sign again without asking you, within what is left of these policies.",
	}}
	if len(current) == 0 {
		content.Notes = []string{"There is no policy now. Those that you approve later will start active."}
	}
	for _, p := range current {
		u, err := loadUsage(tx, p.ID, now)
		if err != nil {
			return Resumption{}, err
		}
		t, m := p.Terms, market{prices, now}
		rows := slices.Concat(t.scopeRows(), t.priceRows(m), t.limitRows())
		for _, budget := range p.budgets(u) {
			rows = append(rows, owner.Row{Label: "Used: " + budget.Label, Value: budget.Text})
		}
		rows = append(rows, owner.Row{Label: "Privacy", Value: t.consentNote()})
		if t.Full {
			content.Findings = append(content.Findings, t.findings(m)...)
		}
		content.Sections = append(content.Sections, owner.Section{Heading: t.Summary(), Main: t.headline(m), Rows: rows})
		content.Technical = append(content.Technical, owner.Row{Label: "Policy " + p.ID, Value: p.Terms.Digest().Hex()})
	}
	return Resumption{current, content}, nil
}

// Resume makes active exactly the policies that the owner was shown. If one has been
// added, changed, ended or resumed since, it resumes none.
func Resume(tx *store.Tx, shown Resumption, now time.Time) error {
	current, err := Current(tx, now)
	if err != nil {
		return err
	}
	same := func(a, b Policy) bool {
		return a.ID == b.ID && a.Revision == b.Revision && a.Terms.Digest() == b.Terms.Digest()
	}
	if !slices.EqualFunc(current, shown.Policies, same) {
		return fault.New(PoliciesChanged, "the policies changed while you were reading them, so none was resumed").Then("Choose Resume again.")
	}
	for _, p := range current {
		if err := p.become(tx, Active, now); err != nil {
			return err
		}
	}
	return nil
}
