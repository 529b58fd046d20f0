package market

import (
	"math/big"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/amount"
	"chainwhisper/runtime/contract"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/order"
	"chainwhisper/sandbox/chain"
)

const pageSize = 100

// offer is one way to trade with a public order, as a taker sees it.
type offer struct {
	escrow manifest.Key
	// The taker receives get for every pay. Their amounts are a ratio, not a size.
	pay, get order.AssetAmount
	// least and most bound the payment. Either may be nil: a hidden order's size is unknown.
	least, most *big.Int
	// fill adds the call that pays this much.
	fill func(s *script, payment *big.Int)
}

// publicOffers reads every open public order.
func publicOffers(c *chain.Chain) ([]offer, error) {
	standard, err := listed(c, manifest.StandardEscrow, "getOpenPublicTradeIds", "getTradeView", standardOffers)
	if err != nil {
		return nil, err
	}
	hidden, err := listed(c, manifest.PrivateEscrow, "getOpenPublicTradeIds", "getTradeView", hiddenOffers)
	if err != nil {
		return nil, err
	}
	recurring, err := listed(c, manifest.RecurringEscrow, "getOpenPublicOrderIds", "getOrderView", recurringOffers)
	return append(append(standard, hidden...), recurring...), err
}

// idPage fits both kinds of escrow, which name the list differently.
type idPage struct {
	TradeIds, OrderIds []*big.Int
	NextOffset         *big.Int
}

func listed[V any](c *chain.Chain, key manifest.Key, list, view string, offersOf func(*big.Int, V) []offer) ([]offer, error) {
	var offers []offer
	escrow := contract.Of(key)
	for offset := new(big.Int); ; {
		page, err := read[idPage](c, escrow, list, offset, big.NewInt(pageSize))
		if err != nil {
			return nil, err
		}
		for _, id := range append(page.TradeIds, page.OrderIds...) {
			found, err := read[V](c, escrow, view, id)
			if err != nil {
				return nil, err
			}
			offers = append(offers, offersOf(id, found)...)
		}
		if offset = page.NextOffset; offset.Sign() == 0 {
			return offers, nil
		}
	}
}

func standardOffers(id *big.Int, view order.StandardView) []offer {
	if view.EffectiveStatus != statusOpen {
		return nil
	}
	o := offer{escrow: manifest.StandardEscrow, pay: view.Trade.RequestAsset, get: view.Trade.OfferAsset}
	policy := view.FillPolicy
	o.most = view.FillState.RemainingRequestAmount
	o.least = o.most
	if policy.PartialFillsAllowed {
		share := amount.MulDivFloor(o.pay.Amount, big.NewInt(int64(policy.MinPartialFillBps)), big.NewInt(10_000))
		o.least = amount.Max(share, policy.MinRequestAmount)
	}
	if policy.MaxRequestAmountPerWallet.Sign() > 0 {
		o.most = amount.Min(o.most, policy.MaxRequestAmountPerWallet)
	}
	o.fill = func(s *script, payment *big.Int) { s.call("fillTrade", id, payment, new(big.Int)) }
	return []offer{o}
}

func hiddenOffers(id *big.Int, view order.PrivateView) []offer {
	if view.EffectiveStatus != statusOpen {
		return nil
	}
	o := offer{escrow: manifest.PrivateEscrow, pay: view.Trade.RequestAsset, get: view.Trade.OfferAsset}
	o.fill = func(s *script, payment *big.Int) {
		if isPrivate(o.pay) {
			s.call("fillPrivateOrder", id, s.encrypt("fillPrivateOrder", payment))
		} else {
			s.call("fillHybridPrivateOrder", id, payment)
		}
	}
	return []offer{o}
}

func recurringOffers(id *big.Int, view order.RecurringView) []offer {
	o := view.Order
	legs := func(price order.Terms) (base, counter order.AssetAmount) {
		return order.AssetAmount{AssetType: o.BaseAsset.AssetType, Token: o.BaseAsset.Token, Amount: price.BaseAmount},
			order.AssetAmount{AssetType: o.QuoteAsset.AssetType, Token: o.QuoteAsset.Token, Amount: price.QuoteAmount}
	}
	var offers []offer
	if base, counter := legs(o.BuyTerms); view.BuySideOpen {
		offers = append(offers, recurringOffer(id, "Buy", o.Mode != 0, base, counter, o.PublicQuoteInventory))
	}
	if base, counter := legs(o.SellTerms); view.SellSideOpen {
		offers = append(offers, recurringOffer(id, "Sell", o.Mode != 0, counter, base, o.PublicBaseInventory))
	}
	return offers
}

func recurringOffer(id *big.Int, side string, hidden bool, pay, get order.AssetAmount, publicStock *big.Int) offer {
	o := offer{escrow: manifest.RecurringEscrow, pay: pay, get: get}
	if !hidden || !isPrivate(get) {
		o.most = amount.MulDivFloor(publicStock, pay.Amount, get.Amount)
	}
	o.fill = func(s *script, payment *big.Int) {
		zero := new(big.Int)
		// The maker may reprice after the order was read, so the output has a minimum.
		least := amount.MulDivFloor(payment, get.Amount, pay.Amount)
		method := "fillPrivate" + side + "SideWithSecret"
		switch {
		case !hidden:
			s.call("fill"+side+"SideWithSecret", id, payment, least, common.Hash{})
		case isPrivate(pay):
			s.call(method, id, zero, s.encrypt(method, payment), zero, common.Hash{})
		default:
			s.call(method, id, payment, s.encrypt(method, zero), zero, common.Hash{})
		}
	}
	return o
}

func isPrivate(asset order.AssetAmount) bool { return asset.AssetType == uint8(manifest.PrivateERC20) }
