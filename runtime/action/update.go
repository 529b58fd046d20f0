package action

import (
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/order"
)

// OrderUpdate is a lifecycle call on an order.
var OrderUpdate = describe("order_update", descriptor{
	traits: Planned | Manages, permission: "manage the wallet's orders (cancel, pause, resume, extend)", rank: 6,
	onOrder: true, read: readOwnDeposit, recipe: (*recipe).update,
	expires: func(in Intent, unix uint64) bool {
		return in.Update == ExtendExpiry && in.Order != nil && in.Order.ExpiresAt < unix
	},
})

// Update is a lifecycle call.
type Update string

// The updates. NewUpdate turns Close into Cancel or Decline.
const (
	Cancel          Update = "cancel"
	Decline         Update = "decline"
	Close           Update = "close"
	Pause           Update = "pause"
	Resume          Update = "resume"
	SettleInventory Update = "settle_inventory"
	ReclaimExpired  Update = "reclaim_expired"
	Refresh         Update = "refresh"
	ExtendExpiry    Update = "extend_expiry"
)

// NewUpdate returns the intent of a lifecycle call. Close becomes Decline for the order's
// recipient, and Cancel for anyone else.
func NewUpdate(wallet common.Address, o *order.Order, update Update) Intent {
	if update == Close {
		update = Cancel
		if o.Taker == wallet && o.Recurring == nil {
			update = Decline
		}
	}
	return Intent{Kind: OrderUpdate, Wallet: wallet, Order: o, Update: update}
}

// WindsDown reports an update after which the order can trade no more than before.
func (in Intent) WindsDown() bool {
	return in.Kind.Has(Manages) && in.Update != Resume && in.Update != ExtendExpiry
}

// Leaves reports an update by which the wallet takes its own order off the market, or its funds out of it.
func (in Intent) Leaves() bool {
	return in.WindsDown() && in.Update != Refresh && in.Order != nil && in.Order.Maker == in.Wallet
}

// lifecycle is one update on the escrows that have it.
type lifecycle struct {
	update       Update
	method, verb string
	escrows      []manifest.Key
	from         []order.Status
	// refunds is set when the deposit goes back to the maker.
	refunds bool
}

func lifecycles() []lifecycle {
	oneOff, recurring := manifest.Escrows[:3], manifest.Escrows[3:]
	open, funded := []order.Status{order.Open}, []order.Status{order.Open, order.Expired, order.Paused}
	return []lifecycle{
		{Cancel, "cancelTrade", "Cancel", oneOff, funded, true},
		{Decline, "declineTrade", "Decline", oneOff, funded, true},
		{ReclaimExpired, "reclaimExpiredTrade", "Reclaim", oneOff, []order.Status{order.Expired}, true},
		{Refresh, "refreshTrade", "Refresh", []manifest.Key{manifest.StandardEscrow, manifest.PrivateEscrow}, open, false},
		{ExtendExpiry, "extendTradeExpiry", "Extend", []manifest.Key{manifest.StandardEscrow}, open, false},
		{Cancel, "cancelOrder", "Cancel", recurring, funded, true},
		{Pause, "pauseOrder", "Pause", recurring, open, false},
		{Resume, "resumeOrder", "Resume", recurring, []order.Status{order.Paused}, false},
		{SettleInventory, "settleInventory", "Settle", recurring, []order.Status{order.Cancelled}, true},
	}
}

func (r *recipe) update() error {
	o, all := r.live, lifecycles()
	i := slices.IndexFunc(all, func(l lifecycle) bool { return l.update == r.Update && slices.Contains(l.escrows, o.ID.Escrow) })
	if i < 0 {
		return fault.Invalid("update", "this kind of order does not have that update")
	}
	l := all[i]
	if err := r.checkUpdate(l); err != nil {
		return err
	}
	own, deposit := o.Maker == r.Wallet, r.deposit(r.known)
	e := &r.effects
	r.name(l.verb, "order", "%s the %s/%s order", l.verb, o.Offer, o.Request)
	e.Counterparty, e.Exit = o.Taker, own && (l.refunds || l.update == Pause)
	gas := uint64(plainGas)
	if l.refunds {
		gas = gasFor(gas, deposit...)
	}
	switch {
	case !own:
		e.Counterparty = o.Maker
		r.term("Deposit", "Goes back to the order's maker")
	case l.refunds:
		e.Closes, e.Returns = l.update != SettleInventory, deposit
	case l.update == Pause:
		r.term("Inventory", "Stays in the escrow; nobody can fill the order until it is resumed")
	case l.update == Refresh:
		r.term("Effect", "Marks the order as recently active; its terms and deposit stay as they are")
	case l.update == Resume:
		r.quoteBothSides(o.Recurring.Buy, o.Recurring.Sell, deposit[0], deposit[1])
	case l.update == ExtendExpiry:
		return r.extend(l, deposit[0])
	}
	return r.call(l.method, gas, o.ID.Number())
}

func (r *recipe) checkUpdate(l lifecycle) error {
	o := r.live
	switch status := o.StatusAt(r.now); {
	case o.Status == order.Expired:
		return r.outdated(fault.Invalid("update", "the order has expired, and its deposit has already gone back"))
	case !slices.Contains(l.from, status):
		return r.outdated(fault.Invalid("update", "%s does not apply to an order that is %s", l.update, status))
	case l.update == Decline && o.Taker == (common.Address{}):
		return fault.Invalid("update", "only an order with a fixed recipient can be declined")
	case l.update == Decline && o.Taker != r.Wallet:
		return fault.Invalid("wallet", "only the order's recipient can decline it")
	case l.update != Decline && l.update != ReclaimExpired && o.Maker != r.Wallet:
		return fault.Invalid("wallet", "only the order's maker can %s it", l.update)
	}
	return nil
}

func (r *recipe) extend(l lifecycle, offer Leg) error {
	o := r.live
	if err := r.useExpiry(); err != nil {
		return err
	}
	if o.ExpiresAt == 0 || r.ExpiresAt <= o.ExpiresAt {
		return fault.Invalid("expiresAt", "expiresAt must be later than the order's present expiry (%s)", describeExpiry(o.ExpiresAt)).
			Then("To shorten or remove an expiry, edit the order.")
	}
	r.term("Previous expiry", describeExpiry(o.ExpiresAt))
	r.effects.Trades = []Trade{{Sell: offer, Buy: Leg{Asset: o.Request, Amount: o.RemainingRequest}, Exposure: offer, Standing: true}}
	return r.call(l.method, plainGas, o.ID.Number(), r.ExpiresAt)
}

// deposit returns what an order holds: its offer, or its base and its quote. An amount that
// the chain hides is known only to the maker's key.
func (r *recipe) deposit(known *OrderFacts) (legs []Leg) {
	deposit, _ := known.Order.Deposit(known.Sealed.Own(known.Order, r.key()).Offer.Amount, known.Inventory, r.key())
	for _, funds := range deposit {
		legs = append(legs, LegOf(funds))
	}
	return legs
}
