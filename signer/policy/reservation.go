package policy

import (
	"errors"
	"maps"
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
