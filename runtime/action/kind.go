package action

import (
	"slices"

	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/node"
	"chainwhisper/runtime/order"
)

// Kind is what an intent asks for.
type Kind string

// Trait is something that holds for every action of a kind. Reviews, policies and results ask
// for traits, and so need no list of kinds.
type Trait uint

// The traits.
const (
	// Planned kinds may stand in an agent's plan. Only the signer starts the others.
	Planned Trait = 1 << iota
	// Makes sets the price of an order of ours, new or not.
	Makes
	// Takes pays into another's order.
	Takes
	// Creates makes an order that follows from no other, and Recurs a recurring one.
	Creates
	Recurs
	// Counters makes an order in answer to the one that it names.
	Counters
	// Edits changes the terms of the order that it names. They are given under "changes".
	Edits
	// Manages acts on an order without changing its price.
	Manages
	// Converts goes through the Privacy Portal.
	Converts
	// Messages sends text, which no policy covers.
	Messages

	// Trades accepts or sets a price.
	Trades = Makes | Takes
)

// descriptor is all that differs from one kind to another, but for the gate's list of functions.
// Only recipe is required. Apart from complete and expires, each function gets a complete intent.
type descriptor struct {
	traits Trait
	// permission continues "The agent may" in a policy's review. No policy can list a kind without one.
	permission string
	// rank is the kind's place in Plannable and Listable.
	rank int

	// onOrder is set if the intent names an order, and withParent if its call may reach that order's parent.
	onOrder, withParent bool
	// complete reports whether the intent has the other fields from which its reads and slots follow.
	complete func(Intent) bool
	// target is the pinned contract of the Call, and pair the two assets. Both default to the order's.
	target func(Intent) manifest.Key
	pair   func(Intent) []*manifest.Asset
	// pairFields are the arguments in which the pair is given, unless it is the order's.
	pairFields [2]string
	slots      func(Intent) []Slot
	// opens reports whether the intent opens an order, which is what the escrows charge for.
	opens func(Intent) bool
	// expires reports whether the intent sets an expiry that a policy which ends at unix must bound.
	expires func(in Intent, unix uint64) bool
	// clears is set if the Call clears the intent's allowance instead of using one.
	clears bool

	// read queues what the recipe needs beyond the order, the fee, and the holdings that it spends.
	read func(*node.Batch, Intent, *Facts)
	// pin adds to an intent what else the planner saw.
	pin    func(*Intent, *Facts)
	recipe func(*recipe) error
	// covers refuses, before each signature, an order that can no longer give what the part shows.
	covers func(Part, *order.Order) error
	// requote queues a check before each signature, which may rewrite the step.
	requote func(*node.Batch, Part, *Step) func() error
	// settle reads the result, where that is more than the spends, the returns and an opened order.
	settle func(settlement, *Outcome) error
}

var kinds = map[Kind]descriptor{}

// Plannable lists the kinds that an agent can plan, and Listable those that a policy can name.
var Plannable, Listable []Kind

// describe adds a kind.
func describe(kind Kind, d descriptor) Kind {
	kinds[kind] = d
	with := func(list []Kind) []Kind {
		return slices.SortedFunc(slices.Values(append(list, kind)), func(a, b Kind) int { return kinds[a].rank - kinds[b].rank })
	}
	if kind.Has(Planned) {
		Plannable = with(Plannable)
	}
	if d.permission != "" {
		Listable = with(Listable)
	}
	return kind
}

// Has reports whether the kind has any of these traits. An unknown kind has none.
func (k Kind) Has(traits Trait) bool { return kinds[k].traits&traits != 0 }

// Permission says what a policy that lists the kind lets its agent do, such as "fill orders".
func (k Kind) Permission() string { return kinds[k].permission }

// checkShape refuses an intent that lacks the fields from which its reads and slots follow.
func (in Intent) checkShape() error {
	d, known := kinds[in.Kind]
	if !known || d.onOrder != (in.Order != nil) || d.onOrder && !wellFormed(in.Order) || d.complete != nil && !d.complete(in) {
		return fault.New(fault.InvalidInput, "the plan's intent is incomplete or of an unknown kind").Then(prepareAgain)
	}
	return nil
}

// target is empty for a public token.
func (in Intent) target() manifest.Key {
	if target := kinds[in.Kind].target; target != nil {
		return target(in)
	}
	return in.OrderID().Escrow
}

func (in Intent) pair() []*manifest.Asset {
	switch d := kinds[in.Kind]; {
	case d.pair != nil:
		return d.pair(in)
	case d.onOrder:
		return []*manifest.Asset{in.Order.Offer, in.Order.Request}
	}
	return nil
}

func (in Intent) opens() bool { return kinds[in.Kind].opens != nil && kinds[in.Kind].opens(in) }

func always(Intent) bool { return true }
