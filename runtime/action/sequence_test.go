package action_test

import (
	"fmt"
	"math/big"
	"testing"

	"chainwhisper/internal/testkit/check"
	"chainwhisper/runtime/action"
	"chainwhisper/runtime/contract"
	"chainwhisper/runtime/coti"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/order"
)

func TestOnlyWhatDependsOnAStepWaitsForIt(t *testing.T) {
	owner, maker := newTraders(t)
	offer := func(tr *trader, sell, buy string) action.Intent { return tr.offer(sell, buy, order.Public, false, nil) }
	fill := func(sell, buy string) action.Intent {
		o := owner.order(maker.do(offer(maker, buy, sell)).Opened)
		return action.NewFill(owner.wallet, o.Quote(""), o.RequestAmount)
	}
	cancel := func() action.Intent {
		return owner.update(owner.do(offer(owner, "gCOTI", "USDT")).Opened, action.Cancel)
	}
	for name, c := range map[string]struct {
		intents []action.Intent
		// rounds has the block in which each step can be mined, part by part.
		rounds string
	}{
		"cancels":                    {[]action.Intent{cancel(), cancel()}, "[[1] [1]]"},
		"fills that pay one token":   {[]action.Intent{fill("USDC.e", "COTI"), fill("USDC.e", "COTI")}, "[[1 2] [2]]"},
		"fills that pay two tokens":  {[]action.Intent{fill("USDC.e", "COTI"), fill("USDT", "COTI")}, "[[1 2] [1 2]]"},
		"an order from the proceeds": {[]action.Intent{fill("COTI", "USDT"), offer(owner, "USDT", "WETH")}, "[[1] [1 2]]"},
		"an order after a cancel":    {[]action.Intent{cancel(), offer(owner, "COTI", "WETH")}, "[[1] [2]]"},
		"a cancel after an order":    {[]action.Intent{offer(owner, "USDT", "WETH"), cancel()}, "[[1 2] [1]]"},
		"confidential amounts": {
			[]action.Intent{owner.offer("p.COTI", "USDT", order.Public, true, nil), owner.offer("p.COTI", "USDT", order.Public, true, nil)}, "[[1 2] [3 4]]",
		},
	} {
		parts := check.Must(owner.build(owner.pin(c.intents...)))
		rounds := make([][]int, len(parts))
		for p, part := range parts {
			for s := range part.Steps {
				round := 1
				for _, need := range action.Needs(parts, action.Position{Part: p, Step: s}) {
					round = max(round, rounds[need.Part][need.Step]+1)
				}
				rounds[p] = append(rounds[p], round)
			}
		}
		if got := fmt.Sprint(rounds); got != c.rounds {
			t.Errorf("%s: the rounds are %s, want %s", name, got, c.rounds)
		}
	}
}

func TestASharedApprovalIsExactlyTheSum(t *testing.T) {
	owner, _ := newTraders(t)
	offer := with(owner.offer("USDC.e", "COTI", order.Public, false, nil), action.OfferAmount, "100", action.RequestAmount, "1")
	parts := check.Must(owner.build(owner.pin(offer, offer)))
	for whole, passes := range map[string]bool{"100": false, "200": true, "300": false} {
		approval := &parts[0].Steps[0]
		approval.Data = check.Must(contract.ERC20.Pack("approve", manifest.StandardEscrow.Address(), units("USDC.e", whole)))
		if err := action.Gate(parts, action.Position{}, approval.To, approval.Value, approval.Data, coti.Key{}); (err == nil) != passes {
			t.Errorf("an approval of %s gave %v", whole, err)
		}
	}
}

func TestTheLastCOTIIsKeptForGas(t *testing.T) {
	owner, _ := newTraders(t)
	intents := owner.pin(owner.offer("COTI", "USDC.e", order.Public, false, nil))
	most := new(big.Int).Sub(check.Must(owner.chain.Balance(manifest.COTI(), owner.wallet)), intents[0].MaxFee)
	intents[0].Amounts[action.OfferAmount] = most.Sub(most, units("COTI", "1"))
	check.Must(owner.build(intents))
	most.Add(most, big.NewInt(1))
	_, err := owner.build(intents)
	if requireCode(t, err, fault.InvalidInput); fault.From(err).Field != action.OfferAmount {
		t.Errorf("the refusal names %q", fault.From(err).Field)
	}
}
