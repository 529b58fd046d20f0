package policy

import (
	"errors"
	"maps"
	"math/big"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/order"
	"chainwhisper/signer/store"
)

const reservations = store.Table[reservation]("policy-reservations")

// reservationState is how a reservation has ended. Any other value means that it has not.
type reservationState string

const (
	reserved reservationState = "reserved"
	// A settled reservation signed something and keeps its charge; a released one signed nothing.
	settled  reservationState = "settled"
	released reservationState = "released"
)

// reservation is one operation's charge. An operation hash has one, ever.
type reservation struct {
	OperationID string           `json:"operationId"`
	PolicyID    string           `json:"policyId"`
	Binding     common.Hash      `json:"binding"`
	State       reservationState `json:"stage"`
	At          time.Time        `json:"at"`
	Charge      amounts          `json:"charge,omitempty"`
	Padding     amounts          `json:"padding,omitempty"`
	Opens       int              `json:"opens,omitempty"`
	Changes     []change         `json:"changes,omitempty"`
	// Refunded and Before are what Reopen needs to take a settlement back.
	Refunded bool        `json:"refunded,omitempty"`
	Before   []keptOrder `json:"before,omitempty"`
}

// change is what one part does to the policy's orders.
type change struct {
	Order     order.ID `json:"order,omitzero"`
	Opens     bool     `json:"opens,omitempty"`
	Closes    bool     `json:"closes,omitempty"`
	Recurring bool     `json:"recurring,omitempty"`
	Position  position `json:"position,omitzero"`
}

func (r reservation) ended() bool { return r.State == settled || r.State == released }

// binding covers the steps, the effects and the fee ceiling.
func (r Request) binding() common.Hash {
	type bound struct {
		Steps   []action.Step
		Effects action.Effects
	}
	parts := mapped(r.Parts, func(part action.Part) bound { return bound{part.Steps, part.Effects} })
	return digest([]common.Hash{digest(parts), digest(r.NetworkFee)})
}

// alreadyReserved reports whether the same request holds a reservation that can still be used.
// A dry run has other steps, so it is not compared with them.
func (r Request) alreadyReserved(tx *store.Tx, dry bool) (bool, error) {
	kept, found, err := reservations.Get(tx, r.OperationHash.Hex())
	switch {
	case err != nil || !found:
		return false, err
	case kept.OperationID != r.OperationID || kept.PolicyID != r.PolicyID || !dry && kept.Binding != r.binding():
		return false, fault.New(BindingMismatch, "the operation is reserved with another policy or other terms").Then("Plan the action again.")
	case kept.ended():
		return false, fault.New(AlreadyReserved, "the operation has already used its reservation").Then("Read its outcome with chainwhisper_get_operation.")
	}
	_, err = Usable(tx, r.Use)
	return true, err
}

// Reserve tests a request and charges the policy, before the first signature. It writes
// nothing on a denial, and repeating it unchanged is free.
func Reserve(tx *store.Tx, r Request) error {
	d, err := decide(tx, r, false)
	if d == nil {
		return err
	}
	kept := reservation{
		OperationID: r.OperationID, PolicyID: r.PolicyID, Binding: r.binding(), State: reserved, At: r.Now.UTC(),
		Charge: d.final(), Padding: d.padding, Opens: d.opens,
	}
	for i, part := range r.Parts {
		e := part.Effects
		kept.Changes = append(kept.Changes, change{e.Order, e.Opens, e.Closes, e.Recurring, d.positions[i]})
	}
	u := d.usage
	u.Shown.add(kept.Charge, kept.At)
	u.Padding.add(kept.Padding, kept.At)
	u.Opening += kept.Opens
	u.Reservations++
	if !d.exits {
		u.Recent = append(u.Recent, kept.At)
	}
	return errors.Join(usages.Put(tx, r.PolicyID, u), reservations.Put(tx, r.OperationHash.Hex(), kept))
}

// Live is the last check before each signature, and again after it, under the signing lock.
func Live(tx *store.Tx, u Use, operationHash common.Hash) error {
	r, found, err := reservations.Get(tx, operationHash.Hex())
	switch {
	case err != nil:
		return err
	case !found:
		return fault.New(ReservationNotFound, "the operation has no reservation")
	case r.PolicyID != u.PolicyID:
		return fault.New(BindingMismatch, "the operation is reserved with another policy")
	case r.ended():
		return fault.New(ReservationStateInvalid, "the operation's reservation is %s, so nothing is signed for it", r.State)
	}
	_, err = Usable(tx, u)
	return err
}

// Ending is how an operation ended.
type Ending struct {
	// Signed is set if anything was signed, and CalledBack if the chain holds a cancellation in place of every call.
	Signed, CalledBack bool
	// Outcomes has one entry for each part, which is nil unless the part ran.
	Outcomes []*action.Outcome
}

// Finish ends an operation's reservation, if it has one, also after the policy has ended. What signed
// nothing gets its whole charge back, and what was called back all but its fees and its count of actions.
func Finish(tx *store.Tx, operationHash common.Hash, e Ending) error {
	r, found, err := reservations.Get(tx, operationHash.Hex())
	if err != nil || !found || r.ended() {
		return err
	}
	u, _, err := usages.Get(tx, r.PolicyID)
	if err != nil {
		return err
	}
	u.Opening -= r.Opens
	r.State, r.Refunded = settled, e.CalledBack
	switch {
	case !e.Signed:
		r.State = released
		u.Shown.remove(r.Charge, r.At)
		u.Padding.remove(r.Padding, r.At)
		u.Reservations--
		if i := slices.IndexFunc(u.Recent, r.At.Equal); i >= 0 && r.Charge[actionsPerMinute.limit()] != nil {
			u.Recent = slices.Delete(u.Recent, i, i+1)
		}
	case r.Refunded:
		u.Shown.remove(r.principal(), r.At)
		u.Padding.remove(r.Padding, r.At)
	}
	r.Before, err = recordOrders(tx, r, e.Outcomes)
	return errors.Join(err, usages.Put(tx, r.PolicyID, u), reservations.Put(tx, operationHash.Hex(), r))
}

// principal is the charge without what a cancelled transaction uses up all the same.
func (r reservation) principal() amounts {
	charge := maps.Clone(r.Charge)
	delete(charge, networkFeeCumulative.limit())
	delete(charge, actions.limit())
	return charge
}

// Reopen takes a settlement back, because the chain has moved the operation's transactions.
func Reopen(tx *store.Tx, operationHash common.Hash) error {
	r, _, err := reservations.Get(tx, operationHash.Hex())
	if err != nil || r.State != settled {
		return err
	}
	u, _, err := usages.Get(tx, r.PolicyID)
	if u.Opening += r.Opens; r.Refunded {
		u.Shown.add(r.principal(), r.At)
		u.Padding.add(r.Padding, r.At)
	}
	for _, before := range slices.Backward(r.Before) {
		err = errors.Join(err, before.restore(tx, r.PolicyID))
	}
	r.State, r.Refunded, r.Before = reserved, false, nil
	return errors.Join(err, usages.Put(tx, r.PolicyID, u), reservations.Put(tx, operationHash.Hex(), r))
}

const usages = store.Table[usage]("policy-usage")

// slot is the grain of the 24-hour window. A charge stays in it for up to one slot longer
// than a day, and the window never has more than about a hundred entries.
const slot = 15 * time.Minute

// usage is the running totals of one policy. Its size does not grow with the policy's history.
type usage struct {
	// Shown is what counts against each limit as far as the agent may know.
	Shown tally `json:"shown"`
	// Padding is the part of Shown that was never spent, and only hides private amounts.
	Padding tally `json:"padding"`
	// Recent has the times of the last minute's actions.
	Recent []time.Time `json:"recent,omitempty"`
	// Withheld has the times of the last day's denials that rested on a hidden amount.
	Withheld []time.Time `json:"withheld,omitempty"`
	// Opening counts the orders that reserved operations may still open.
	Opening      int `json:"opening,omitempty"`
	Reservations int `json:"reservations,omitempty"`
}

// tally adds up charges over a policy's life and over the last day.
type tally struct {
	Total amounts  `json:"total,omitempty"`
	Day   []bucket `json:"day,omitempty"`
}

// bucket holds the charges of one slot, until the last of them is a day old.
type bucket struct {
	First   time.Time `json:"first"`
	Last    time.Time `json:"last"`
	Charged amounts   `json:"charged"`
}

func loadUsage(tx *store.Tx, policyID string, now time.Time) (usage, error) {
	u, _, err := usages.Get(tx, policyID)
	old := func(b bucket) bool { return now.Sub(b.Last) >= day }
	u.Shown.Day = slices.DeleteFunc(u.Shown.Day, old)
	u.Padding.Day = slices.DeleteFunc(u.Padding.Day, old)
	u.Recent = slices.DeleteFunc(u.Recent, func(at time.Time) bool { return now.Sub(at) >= time.Minute })
	u.Withheld = slices.DeleteFunc(u.Withheld, func(at time.Time) bool { return now.Sub(at) >= day })
	return u, err
}

// shown returns what counts against a limit, with private amounts at their padded size.
func (u usage) shown(l limit) *big.Int {
	switch l.measure {
	case actionsPerMinute:
		return big.NewInt(int64(len(u.Recent)))
	case openOrders:
		return big.NewInt(int64(u.Opening))
	}
	return u.Shown.sum(l)
}

// exact returns what has really been charged, which only the owner may see.
func (u usage) exact(l limit) *big.Int {
	return new(big.Int).Sub(u.shown(l), u.Padding.sum(l))
}

func (t tally) sum(l limit) *big.Int {
	if l.rule().period != anyDay {
		return t.Total.at(l)
	}
	sum := new(big.Int)
	for _, b := range t.Day {
		if charged := b.Charged[l]; charged != nil {
			sum.Add(sum, charged)
		}
	}
	return sum
}

func (t *tally) add(charge amounts, now time.Time) {
	for l, value := range charge {
		switch l.rule().period {
		case lifetime:
			if t.Total == nil {
				t.Total = amounts{}
			}
			t.Total.add(l, value)
		case anyDay:
			t.bucketFor(now).add(l, value)
		}
	}
}

func (t *tally) bucketFor(now time.Time) amounts {
	i := slices.IndexFunc(t.Day, func(b bucket) bool { return b.holds(now) })
	if i < 0 {
		i = len(t.Day)
		t.Day = append(t.Day, bucket{First: now.Truncate(slot).UTC(), Charged: amounts{}})
	}
	if now.After(t.Day[i].Last) {
		t.Day[i].Last = now.UTC()
	}
	return t.Day[i].Charged
}

func (b bucket) holds(at time.Time) bool { return at.Truncate(slot).Equal(b.First) }

// remove takes back a charge that was added at the given time.
func (t *tally) remove(charge amounts, at time.Time) {
	i := slices.IndexFunc(t.Day, func(b bucket) bool { return b.holds(at) })
	for l, value := range charge {
		switch period := l.rule().period; {
		case period == lifetime:
			t.Total[l] = left(t.Total.at(l), value)
		case period == anyDay && i >= 0:
			t.Day[i].Charged[l] = left(t.Day[i].Charged.at(l), value)
		}
	}
}
