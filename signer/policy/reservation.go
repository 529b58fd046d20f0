package policy

import (
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/order"
	"chainwhisper/signer/store"
)

const reservations = store.Table[reservation]("policy-reservations")

// reservationState is how far a reservation has come: reserved, signed, settled; or reserved, released.
type reservationState string

const (
	reserved reservationState = "reserved"
	signed   reservationState = "signed"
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
	// The rest is dropped when the reservation ends.
	Charge  amounts  `json:"charge,omitempty"`
	Padding amounts  `json:"padding,omitempty"`
	Opens   int      `json:"opens,omitempty"`
	Changes []change `json:"changes,omitempty"`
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

// alreadyHeld reports whether the same request holds a reservation that can still be used.
// A dry run has other steps, so it is not compared with them.
func (r Request) alreadyHeld(tx *store.Tx, dry bool) (bool, error) {
	held, found, err := reservations.Get(tx, r.OperationHash.Hex())
	switch {
	case err != nil || !found:
		return false, err
	case held.OperationID != r.OperationID || held.PolicyID != r.PolicyID || !dry && held.Binding != r.binding():
		return false, fault.New(BindingMismatch, "the operation is reserved with another policy or other terms").Then("Plan the action again.")
	case held.ended():
		return false, fault.New(AlreadyReserved, "the operation has already used its reservation").Then("Read its outcome with chainwhisper_get_operation.")
	}
	_, err = Usable(tx, r.Use)
	return true, err
}

// Reserve tests a request and charges the policy, before the first signature. It writes
// nothing on a denial, and repeating it unchanged is free.
func Reserve(tx *store.Tx, r Request) error {
	if err := r.validate(); err != nil {
		return err
	}
	if held, err := r.alreadyHeld(tx, false); held || err != nil {
		return err
	}
	d, err := decide(tx, r, false)
	if err != nil {
		return err
	}
	held := reservation{
		OperationID: r.OperationID, PolicyID: r.PolicyID, Binding: r.binding(), State: reserved, At: r.Now.UTC(),
		Charge: d.final(), Padding: d.padding, Opens: d.opens,
	}
	for i, part := range r.Parts {
		e := part.Effects
		held.Changes = append(held.Changes, change{e.Order, e.Opens, e.Closes, e.Recurring, d.positions[i]})
	}
	u := d.usage
	u.Shown.add(held.Charge, held.At)
	u.Padding.add(held.Padding, held.At)
	u.Opening += held.Opens
	u.Reservations++
	if !d.exits {
		u.Recent = append(u.Recent, held.At)
	}
	if err := usages.Put(tx, r.PolicyID, u); err != nil {
		return err
	}
	return reservations.Put(tx, r.OperationHash.Hex(), held)
}

func findReservation(tx *store.Tx, operationHash common.Hash) (reservation, error) {
	held, found, err := reservations.Get(tx, operationHash.Hex())
	if err == nil && !found {
		err = fault.New(ReservationNotFound, "the operation has no reservation")
	}
	return held, err
}

func (r reservation) refuse(attempt string) error {
	return fault.New(ReservationStateInvalid, "the operation's reservation is %s, so it cannot be %s", r.State, attempt)
}

// Live is the last check before each signature, and again after it, under the signing lock.
func Live(tx *store.Tx, u Use, operationHash common.Hash) error {
	held, err := findReservation(tx, operationHash)
	switch {
	case err != nil:
		return err
	case held.PolicyID != u.PolicyID:
		return fault.New(BindingMismatch, "the operation is reserved with another policy")
	case held.ended():
		return held.refuse("signed")
	}
	_, err = Usable(tx, u)
	return err
}

// MarkSigned records that a step was signed. From then on the charge is never given back.
func MarkSigned(tx *store.Tx, operationHash common.Hash) error {
	held, err := findReservation(tx, operationHash)
	switch {
	case err != nil || held.State == signed:
		return err
	case held.ended():
		return held.refuse("signed")
	}
	held.State = signed
	return reservations.Put(tx, operationHash.Hex(), held)
}

// Release gives back the whole charge of an operation that signed nothing.
func Release(tx *store.Tx, operationHash common.Hash) error {
	held, err := findReservation(tx, operationHash)
	switch {
	case err != nil || held.State == released:
		return err
	case held.State != reserved:
		return held.refuse("released")
	}
	return held.end(tx, operationHash, released)
}

// Settle ends an operation that signed something, however it went; the charge stays.
// outcomes are those of the parts that completed, in order, from which the policy's
// orders are recorded. It works after the policy has ended.
func Settle(tx *store.Tx, operationHash common.Hash, outcomes []action.Outcome) error {
	held, err := findReservation(tx, operationHash)
	switch {
	case err != nil || held.State == settled:
		return err
	case held.State != signed:
		return held.refuse("settled")
	}
	if err := recordOrders(tx, held, outcomes); err != nil {
		return err
	}
	return held.end(tx, operationHash, settled)
}

// Finish is for any operation that reaches a final state: it releases a reservation that
// signed nothing, settles one that did, and does nothing if there is none.
func Finish(tx *store.Tx, operationHash common.Hash, outcomes []action.Outcome) error {
	held, found, err := reservations.Get(tx, operationHash.Hex())
	switch {
	case err != nil || !found || held.ended():
		return err
	case held.State == reserved:
		return Release(tx, operationHash)
	}
	return Settle(tx, operationHash, outcomes)
}

func (r reservation) end(tx *store.Tx, operationHash common.Hash, last reservationState) error {
	u, _, err := usages.Get(tx, r.PolicyID)
	if err != nil {
		return err
	}
	u.Opening -= r.Opens
	if last == released {
		u.Shown.remove(r.Charge, r.At)
		u.Padding.remove(r.Padding, r.At)
		u.Reservations--
		if i := slices.IndexFunc(u.Recent, r.At.Equal); i >= 0 && r.Charge[actionsPerMinute.limit()] != nil {
			u.Recent = slices.Delete(u.Recent, i, i+1)
		}
	}
	if err := usages.Put(tx, r.PolicyID, u); err != nil {
		return err
	}
	return reservations.Put(tx, operationHash.Hex(), reservation{OperationID: r.OperationID, PolicyID: r.PolicyID, Binding: r.Binding, State: last, At: r.At})
}
