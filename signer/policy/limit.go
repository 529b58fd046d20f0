package policy

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"

	"chainwhisper/runtime/amount"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/manifest"
)

// measure is what a limit bounds. Its value is the name that agents read.
type measure string

const (
	perActionSpend        measure = "perActionSpend"
	nativeValuePerAction  measure = "nativeValuePerAction"
	networkFeePerAction   measure = "networkFeePerAction"
	worstPrice            measure = "worstPrice"
	cumulativeSpend       measure = "cumulativeSpend"
	nativeValueCumulative measure = "nativeValueCumulative"
	networkFeeCumulative  measure = "networkFeeCumulative"
	actions               measure = "actions"
	dailySpend            measure = "dailySpend"
	dailyLoss             measure = "dailyLoss"
	openOrders            measure = "openOrders"
	actionsPerMinute      measure = "actionsPerMinute"
)

// period is the time over which a measure adds up.
type period int

const (
	eachAction period = iota
	lifetime
	anyDay
	// present is a count that falls again by itself.
	present
)

// unit says how a limit's integer is written for people.
type unit struct {
	symbol   string
	decimals int
}

var (
	inCOTI    = unit{"COTI", 18}
	inUSD     = unit{"USD", 6}
	inPercent = unit{"%", 2}
	inCount   = unit{}
)

// rule describes a measure. One that is perAsset takes its unit from the asset.
type rule struct {
	measure  measure
	label    string
	period   period
	perAsset bool
	unit     unit
	code     fault.Code
}

// rules is in the order in which limits are tested.
var rules = [...]rule{
	{perActionSpend, "Spend in one action", eachAction, true, unit{}, PerActionSpendExceeded},
	{nativeValuePerAction, "COTI sent with one action, protocol fees included", eachAction, false, inCOTI, NativeValueExceeded},
	{networkFeePerAction, "Network fee for one action", eachAction, false, inCOTI, NetworkFeeExceeded},
	{worstPrice, "Worst price against the reference", eachAction, false, inPercent, PriceOutOfRange},
	{cumulativeSpend, "Spend in all", lifetime, true, unit{}, CumulativeSpendExceeded},
	{nativeValueCumulative, "COTI sent in all, protocol fees included", lifetime, false, inCOTI, CumulativeNativeValueExceeded},
	{networkFeeCumulative, "Network fees in all", lifetime, false, inCOTI, CumulativeNetworkFeeExceeded},
	{actions, "Actions in all", lifetime, false, inCount, ActionLimitExceeded},
	{dailySpend, "Spend in any 24 hours", anyDay, true, unit{}, DailySpendExceeded},
	{dailyLoss, "Daily stop: loss and fees in any 24 hours", anyDay, false, inUSD, DailyLossExceeded},
	{openOrders, "Open orders", present, false, inCount, OpenOrderLimitExceeded},
	{actionsPerMinute, "Actions a minute", present, false, inCount, RateLimitExceeded},
}

// spendMeasures are those that are set for each asset.
var spendMeasures = [...]measure{perActionSpend, dailySpend, cumulativeSpend}

// rank is a measure's place in rules, or -1.
func (m measure) rank() int {
	return slices.IndexFunc(rules[:], func(r rule) bool { return r.measure == m })
}

// limit names one bound of a policy. symbol is set for the spend measures alone.
type limit struct {
	measure measure
	symbol  string
}

func (m measure) limit() limit                   { return limit{measure: m} }
func (m measure) of(asset *manifest.Asset) limit { return limit{m, asset.Symbol} }

func (l limit) rule() rule     { return rules[l.measure.rank()] }
func (l limit) String() string { return strings.TrimSpace(string(l.measure) + " " + l.symbol) }

// MarshalText lets a limit be the key of a stored map.
func (l limit) MarshalText() ([]byte, error) { return []byte(l.String()), nil }

// UnmarshalText refuses a limit that this release could not enforce.
func (l *limit) UnmarshalText(text []byte) error {
	name, symbol, _ := strings.Cut(string(text), " ")
	*l = limit{measure(name), symbol}
	if l.measure.rank() < 0 {
		return fmt.Errorf("decoding a policy: unknown limit %q", name)
	}
	return nil
}

func (l limit) unit() unit {
	if l.symbol == "" {
		return l.rule().unit
	}
	return unit{l.symbol, manifest.MustAsset(l.symbol).Decimals}
}

// maxWorstPrice is 50%, in hundredths of a percent: anything looser is hardly a bound.
const maxWorstPrice = 5000

// parse reads a limit's value in whole units. Its errors are fit to follow a field's name.
func (l limit) parse(text string) (*big.Int, error) {
	u := l.unit()
	text = strings.TrimSpace(text)
	if u == inPercent {
		text = strings.TrimSpace(strings.TrimSuffix(text, "%"))
	}
	value, err := amount.Parse(text, u.decimals)
	switch {
	case err != nil && l.symbol != "":
		return nil, fmt.Errorf("(%s, %d decimals) %w", u.symbol, u.decimals, err)
	case err != nil:
		return nil, err
	case u == inPercent && value.Cmp(big.NewInt(maxWorstPrice)) > 0:
		return nil, fmt.Errorf("must be at most %s", u.exact(big.NewInt(maxWorstPrice)))
	case value.BitLen() > 256, u == inCount && value.BitLen() > 53:
		return nil, errors.New("is too large")
	}
	return value, nil
}

func (u unit) format(value *big.Int) string { return amount.Format(value, u.decimals) }
func (u unit) exact(value *big.Int) string  { return u.after(u.format(value)) }

func (u unit) glance(value *big.Int) string {
	return u.after(amount.Glance(amount.Whole(value, u.decimals)))
}

func (u unit) after(number string) string {
	if u == inPercent || u == inCount {
		return number + u.symbol
	}
	return number + " " + u.symbol
}

// amounts gives an integer for each limit: its maximum, or what counts against it.
// The integers are shared between copies, so they are replaced and never changed.
type amounts map[limit]*big.Int

// at returns zero where there is no entry.
func (a amounts) at(l limit) *big.Int { return cmp.Or(a[l], new(big.Int)) }

func (a amounts) add(l limit, value *big.Int) {
	if value.Sign() != 0 {
		a[l] = new(big.Int).Add(a.at(l), value)
	}
}

// sorted returns the limits in the order of rules.
func (a amounts) sorted() []limit {
	return slices.SortedFunc(maps.Keys(a), func(x, y limit) int {
		return cmp.Or(x.measure.rank()-y.measure.rank(), cmp.Compare(x.symbol, y.symbol))
	})
}

// left returns what remains of a maximum, which is never less than nothing.
func left(maximum, used *big.Int) *big.Int {
	if used.Cmp(maximum) >= 0 {
		return new(big.Int)
	}
	return new(big.Int).Sub(maximum, used)
}
