package policy

import (
	"math/big"
	"slices"
	"time"

	"chainwhisper/signer/store"
)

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
