// Package swap answers prepare_swap: it finds the best fills in the whole book, holds them
// to a price, and has them planned.
package swap

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/planner/book"
	"chainwhisper/planner/prepare"
	"chainwhisper/planner/venue"
	"chainwhisper/runtime/action"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/order"
	"chainwhisper/runtime/tool"
)

// maxAttempts bounds how many routes are tried when they fail simulation or change under us.
const maxAttempts = 8

// Tools returns prepare_swap.
func Tools() []tool.Tool {
	return []tool.Tool{tool.Def[arguments, result]{
		Name: "chainwhisper_prepare_swap",
		Description: "Plans a trade now at the best price in the whole public book. Returns the selection, effects and an envelope for execute_action. " +
			"Without limitPrice it refuses to pay 10% over the reference price. To wait for your price use prepare_create_trade.",
		Hints: venue.Hints,
	}.Handle(swap)}
}

// search is one call on its way to a plan.
type search struct {
	request
	wallet    common.Address
	limit     *big.Rat
	quoteOnly bool
	// failed has the orders whose fills did not pass simulation.
	failed []order.ID
}

func swap(ctx context.Context, args arguments) (result, error) {
	s, missing, err := args.read(venue.From(ctx))
	if err != nil || len(missing) > 0 {
		return result{Result: prepare.Result{Status: prepare.NeedsInput, Missing: missing}}, err
	}
	snapshot, err := book.Read(ctx, s.wallet)
	if err != nil {
		return result{}, err
	}
	g, err := newGuard(s.request, s.limit, venue.From(ctx).Prices.Snapshot(ctx))
	if err != nil {
		return result{}, err
	}
	for attempt := 1; ; attempt++ {
		answer, tried, err := s.try(ctx, snapshot, g)
		switch {
		case tried == nil || attempt == maxAttempts:
			return answer, err
		case err == nil && answer.Status == prepare.Unsupported:
			// Only a plan's first fill is simulated.
			s.failed = append(s.failed, tried[0].Order.ID)
		case fault.Is(err, fault.Unsupported), fault.Is(err, fault.InvalidInput):
			var moved bool
			if snapshot, moved = s.recheck(ctx, tried); !moved {
				return answer, err
			}
		default:
			return answer, err
		}
	}
}

func (s *search) offers(snapshot *book.Snapshot) []book.Offer {
	return slices.DeleteFunc(snapshot.Offers(s.pay, s.get), func(offer book.Offer) bool { return slices.Contains(s.failed, offer.Order.ID) })
}

// try answers from one snapshot. It also returns the route if it got as far as planning one.
func (s *search) try(ctx context.Context, snapshot *book.Snapshot, g guard) (result, route, error) {
	offers := s.offers(snapshot)
	best, candidates := s.best(offers)
	// A split's best total may end on one dear order, where another route has none.
	if s.split && best != nil && !g.allows(best.worstPrice()) {
		if allowed, _ := s.best(slices.DeleteFunc(slices.Clone(offers), func(o book.Offer) bool { return !g.allows(o.Price()) })); allowed != nil {
			best = allowed
		}
	}
	switch {
	case best == nil:
		return s.unsupported(s.whyNone(offers)), nil, nil
	case g.overLimit(best):
		return s.unsupported(fmt.Sprintf("No fill meets %s: %s.", limitField, g.describe(best))), nil, nil
	}
	answer := result{Result: prepare.Result{Status: quoted}, Selection: s.selection(best, candidates, g)}
	if !s.quoteOnly {
		err := g.refusal(best)
		if err != nil {
			return result{}, nil, err
		}
		if answer.Result, err = prepare.Plan(ctx, s.intents(best)); err != nil {
			return result{}, best, renamed(err)
		}
	}
	answer.Warnings = slices.Concat(g.warnings(best), s.passedOver(), answer.Warnings)
	return answer, best, nil
}

func (s *search) intents(r route) []action.Intent {
	var intents []action.Intent
	for _, l := range r {
		intents = append(intents, action.NewFill(s.wallet, l.Quote, l.payment))
	}
	return intents
}

// recheck reads a refused route's orders afresh, since a rival may just have filled one, and
// reports whether that leads to another plan.
func (s *search) recheck(ctx context.Context, tried route) (*book.Snapshot, bool) {
	snapshot, err := book.Read(ctx, s.wallet, tried.orders()...)
	if err != nil {
		return nil, false
	}
	best, _ := s.best(s.offers(snapshot))
	// Intents hold nothing that fails to encode.
	before, _ := json.Marshal(s.intents(tried))
	after, _ := json.Marshal(s.intents(best))
	return snapshot, !bytes.Equal(before, after)
}

// renamed points a fill's refusal at this tool's own argument.
func renamed(err error) error {
	if refusal := fault.From(err); refusal.Field == action.InputAmount {
		return refusal.At("amount")
	}
	return err
}

func (s *search) unsupported(reason string) result {
	return result{Result: prepare.Result{Status: prepare.Unsupported, Reason: reason, Warnings: s.passedOver()}}
}

func (s *search) passedOver() []string {
	if len(s.failed) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("Orders passed over because their fills failed simulation: %d.", len(s.failed))}
}

func (s *search) whyNone(offers []book.Offer) string {
	splitting := s.request
	splitting.split = true
	switch split, _ := splitting.best(offers); {
	case split != nil:
		return fmt.Sprintf("No single order takes the whole amount, but %d together do: call again with split true.", len(split))
	case len(s.failed) > 0:
		return "ETH_CALL_SIMULATION_FAILED"
	case !slices.ContainsFunc(offers, book.Offer.Fillable):
		return fmt.Sprintf("Nobody else has a visible public order that gives %s for %s. Place one with chainwhisper_prepare_create_trade.", s.get, s.pay)
	}
	return fmt.Sprintf("Neither one order nor a split of up to %d takes this amount. See their sizes with chainwhisper_order_book.", maxLegs)
}
