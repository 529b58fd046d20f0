package policy

import (
	"cmp"
	"maps"
	"math/big"
	"slices"
	"strings"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/amount"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/order"
	"chainwhisper/runtime/portal"
	"chainwhisper/signer/policy/proposal"
)

// preset holds starting values. The first three are percentages of what the wallet holds.
type preset struct {
	name                                     string
	perAction, daily, loss                   int64
	worstPercent, openOrders, actionsAMinute int64
}

var presets = [...]preset{
	{"conservative", 2, 10, 1, 1, 3, 2},
	{"standard", 5, 25, 3, 3, 10, 10},
	{"pro", 20, 100, 10, 10, 50, 60},
}

// presetNetworkFee is 3 COTI: a reset, an approval and a call, each at the signer's own ceiling.
const presetNetworkFee = 3e18

// readShort reads a preset and whatever overrides it.
func (r *resolution) readShort(p proposal.Proposal) error {
	r.Preset = cmp.Or(p.Preset, "standard")
	chosen := slices.IndexFunc(presets[:], func(known preset) bool { return known.name == r.Preset })
	if chosen < 0 {
		return invalid("preset", "must be conservative, standard or pro")
	}
	if err := r.readShortScope(p); err != nil {
		return err
	}
	r.apply(presets[chosen])
	r.presetLimits = maps.Clone(r.Limits)
	if err := r.readBudgets(p.Budgets); err != nil {
		return err
	}
	for i, bounds := range p.Prices {
		if err := r.readPrice(item("prices", i), bounds); err != nil {
			return err
		}
	}
	return nil
}

func resolveMarket(field, text string) (Pair, error) {
	base, quote, found := strings.Cut(text, "/")
	if !found {
		return Pair{}, invalid(field, "must be BASE/QUOTE, such as COTI/USDC.e")
	}
	return resolvePair(field, base, quote)
}

func (r *resolution) readShortScope(p proposal.Proposal) (err error) {
	if len(p.Pairs)+len(p.Bridges) == 0 {
		return invalid("pairs", `must name at least one pair, such as ["COTI/USDC.e"]`)
	}
	for i, text := range p.Pairs {
		pair, err := resolveMarket(item("pairs", i), text)
		if err != nil {
			return err
		}
		if !r.Scope.hasPair(pair) {
			r.Scope.Pairs = append(r.Scope.Pairs, pair, pair.reversed())
			r.allowAssets(pair.Sell, pair.Buy)
		}
	}
	bridges, err := choose("bridges", mapped(p.Bridges, strings.ToLower), r.bridgeNames())
	if err != nil {
		return err
	}
	for _, name := range bridges {
		bridge, _ := r.context.Manifest.Bridge(name)
		r.Scope.Routes = append(r.Scope.Routes, action.Route{Pair: name, Direction: portal.Shield}, action.Route{Pair: name, Direction: portal.Unshield})
		r.allowAssets(bridge.Public, bridge.Private)
	}
	r.Scope.OrderTypes = order.Types
	r.Scope.AnyPublicMaker = len(p.Counterparties) == 0
	return r.readShortActions(p.Actions)
}

func (r *resolution) bridgeNames() []string {
	return mapped(r.context.Manifest.Bridges, func(bridge manifest.Bridge) string { return bridge.Pair })
}

func (r *resolution) readShortActions(named []string) (err error) {
	possible := slices.DeleteFunc(slices.Clone(action.Plannable), func(kind action.Kind) bool {
		if kind.Has(action.Converts) {
			return len(r.Scope.Routes) == 0
		}
		return len(r.Scope.Pairs) == 0
	})
	if len(named) == 0 {
		r.Scope.Actions = possible
		return nil
	}
	r.Scope.Actions, err = choose("actions", named, possible)
	// An agent that can make orders must be able to cancel them.
	if r.Scope.lists(action.Makes) && !slices.Contains(r.Scope.Actions, action.OrderUpdate) {
		r.Scope.Actions = append(r.Scope.Actions, action.OrderUpdate)
	}
	return err
}

// apply turns a preset's shares into fixed amounts.
func (r *resolution) apply(p preset) {
	share := func(whole *big.Int, percent int64) *big.Int {
		return roundedDown(amount.MulDivFloor(whole, big.NewInt(percent), big.NewInt(100)))
	}
	market := market{r.context.Prices, r.context.Now}
	worth := new(big.Int)
	for _, asset := range r.Scope.Assets {
		balance := r.balance(asset)
		r.suggest(perActionSpend.of(asset), share(balance, p.perAction))
		r.suggest(dailySpend.of(asset), share(balance, p.daily))
		if usd, priced := market.worth(asset, balance); priced {
			worth.Add(worth, amount.Floor(usd))
		}
	}
	r.suggest(dailyLoss.limit(), share(worth, p.loss))
	r.suggest(worstPrice.limit(), big.NewInt(p.worstPercent*100))
	r.suggest(openOrders.limit(), big.NewInt(p.openOrders))
	r.suggest(actionsPerMinute.limit(), big.NewInt(p.actionsAMinute))
	r.suggest(networkFeePerAction.limit(), big.NewInt(presetNetworkFee))
}

// roundedDown keeps four digits, so that the owner reads and edits 49,990 and not 49,999.99999992.
func roundedDown(units *big.Int) *big.Int {
	step := amount.Unit(max(0, len(units.String())-4))
	return new(big.Int).Sub(units, new(big.Int).Rem(units, step))
}

func (r *resolution) exceedsPreset() bool {
	for l, figure := range r.presetLimits {
		// A total stands in for the daily limit that it replaced.
		if cmp.Or(r.Limits[l], r.Limits[limit{cumulativeSpend, l.symbol}]).Cmp(figure) > 0 {
			return true
		}
	}
	return false
}

// balance counts no private balance without the consent, since the agent reads the limits.
func (r *resolution) balance(asset *manifest.Asset) *big.Int {
	for _, balance := range r.context.Holdings {
		if balance.Asset.Is(asset) && balance.Amount != nil && (r.Private || !asset.IsPrivate()) {
			return balance.Amount
		}
	}
	return new(big.Int)
}

func (r *resolution) readBudgets(budgets []proposal.Budget) error {
	seen := map[string]bool{}
	for i, budget := range budgets {
		field := item("budgets", i)
		asset, err := resolveAsset(field+".asset", budget.Asset)
		if err != nil {
			return err
		}
		if !r.Scope.hasAsset(asset) || seen[asset.Symbol] {
			return invalid(field+".asset", "must be an asset of the pairs or bridges, named once")
		}
		seen[asset.Symbol] = true
		if err := r.readBudget(field, asset, budget); err != nil {
			return err
		}
	}
	return nil
}

// readBudget replaces the preset's figures for one asset, so that they never contradict the agent's.
func (r *resolution) readBudget(field string, asset *manifest.Asset, budget proposal.Budget) error {
	single, daily, total := perActionSpend.of(asset), dailySpend.of(asset), cumulativeSpend.of(asset)
	err := cmp.Or(r.set(single, field+".perAction", budget.PerAction), r.set(daily, field+".daily", budget.Daily), r.set(total, field+".total", budget.Total))
	if err != nil {
		return err
	}
	switch {
	case budget.Daily != "":
	case budget.Total != "":
		delete(r.Limits, daily)
	case r.Limits[daily].Cmp(r.Limits[single]) < 0:
		r.Limits[daily] = r.Limits[single]
	}
	most := amount.Min(r.Limits[daily], r.Limits[total])
	above := r.Limits[single].Cmp(most) > 0
	switch {
	case budget.PerAction == "" && (above || r.Limits[single].Sign() == 0):
		r.Limits[single] = most
	case above:
		return invalid(field+".perAction", "must not be above daily or total")
	}
	return nil
}

func (r *resolution) readPrice(field string, bounds proposal.Price) error {
	pair, err := resolveMarket(field+".pair", bounds.Pair)
	if err != nil {
		return err
	}
	if !r.Scope.hasPair(pair) || r.hasFloor(pair) || r.hasFloor(pair.reversed()) {
		return invalid(field+".pair", "must be one of pairs, named once")
	}
	if bounds.MinSell == "" && bounds.MaxBuy == "" {
		return invalid(field, "needs minSell, maxBuy or both")
	}
	if bounds.MinSell != "" {
		lowest, err := parsePrice(bounds.MinSell)
		if err != nil {
			return invalid(field+".minSell", "%v", err)
		}
		r.Bands = append(r.Bands, Band{Pair: pair, Min: lowest})
	}
	if bounds.MaxBuy != "" {
		highest, err := parsePrice(bounds.MaxBuy)
		if err != nil {
			return invalid(field+".maxBuy", "%v", err)
		}
		r.Bands = append(r.Bands, Band{Pair: pair.reversed(), Min: highest.Inv(highest)})
	}
	return nil
}
