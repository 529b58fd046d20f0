package review

import (
	"fmt"
	"math/big"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/amount"
	"chainwhisper/runtime/price"
	"chainwhisper/signer/owner"
)

// priceRows states a trade's price the way round that a trader reads it, and sets it beside the market.
func priceRows(e action.Effects, trade action.Trade, prices *price.Snapshot) []owner.Row {
	base, quote, label := trade.Sell, trade.Buy, "Price"
	selling := !base.Asset.IsMoneyFor(quote.Asset)
	if e.Recurring && trade.Standing {
		selling = base.Asset.Is(e.Pair[0])
		label = map[bool]string{true: "Sells at", false: "Buys at"}[selling]
	}
	if !selling {
		base, quote = quote, base
	}
	rate := price.Rate(base.Asset, base.Amount, quote.Asset, quote.Amount)
	if rate == nil {
		return []owner.Row{{Label: label, Value: "not known before signing"}}
	}
	unit := fmt.Sprintf(" %s per %s", quote.Asset, base.Asset)
	rows := []owner.Row{{Label: label, Value: amount.Glance(rate) + unit, Exact: amount.Price(rate) + unit}}
	if reference, err := prices.Reference(base.Asset, quote.Asset); err == nil {
		verdict := against(trade, prices)
		rows = append(rows, owner.Row{
			Label: "Market price", Value: fmt.Sprintf("%s; %s", amount.Glance(reference.Value), verdict),
			Exact: fmt.Sprintf("%s%s (%s); %s", amount.Price(reference.Value), unit, reference.Venue, verdict),
		})
	}
	return rows
}

func against(trade action.Trade, prices *price.Snapshot) string {
	compared, err := prices.Compare(trade.Sell.Asset, trade.Sell.Amount, trade.Buy.Asset, trade.Buy.Amount)
	if err != nil {
		return "not comparable"
	}
	switch size := amount.Percent(new(big.Rat).Abs(compared.Shortfall)); {
	case size == "0%":
		return "you trade at that price"
	case compared.Shortfall.Sign() > 0:
		return "you get " + size + " less"
	default:
		return "you get " + size + " more"
	}
}
