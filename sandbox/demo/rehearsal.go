package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/amount"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/node"
	"chainwhisper/runtime/order"
	"chainwhisper/sandbox/control"
	"chainwhisper/sandbox/terminal"
	"chainwhisper/signer/api"
	"chainwhisper/signer/runner"
)

// raceStart bounds the wait for both takers' transactions to reach the node.
const raceStart = 15 * time.Second

// rehearse plays three agents against each other. Each has its own wallet, and an owner who approves.
func (s *show) rehearse(ctx context.Context) error {
	names := []string{"maker", "first taker", "second taker"}
	traders := make([]*trader, len(names))
	var group errgroup.Group
	for i, name := range names {
		group.Go(func() error {
			signer, err := s.signerAtTerminal(ctx, name, terminal.Owner{Mode: terminal.Approve, Out: io.Discard})
			if err == nil {
				traders[i], err = s.newTrader(ctx, name, signer)
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	if err := s.haggle(ctx, traders[0], traders[1]); err != nil {
		return err
	}
	return s.race(ctx, traders[0], traders[1:])
}

func (s *show) haggle(ctx context.Context, maker, taker *trader) error {
	s.say("\n1. A maker and a taker agent haggle. Their scripted owners approve each step.")
	offer, err := maker.trade(ctx, "create_trade", `{"offerAsset":"COTI","offerAmount":"20000","requestAsset":"USDC","requestAmount":"1020"}`)
	if err != nil {
		return err
	}
	s.say("   The maker offers 20,000 COTI for 1,020 USDC.e.")
	counter, err := taker.trade(ctx, "counter", fmt.Sprintf(`{"order":%q,"offerAmount":"1005","requestAmount":"20000"}`, offer.Order.Handle))
	if err != nil {
		return err
	}
	s.say("   The taker counters with %s.", inWords(counter.Paid))
	deal, err := maker.trade(ctx, "fill", fmt.Sprintf(`{"order":%q}`, counter.Order.Handle))
	if err != nil {
		return err
	}
	s.say("   The maker accepts, and pays %s.", inWords(deal.Paid))
	return nil
}

// racer is a taker in the race.
type racer struct {
	*trader
	plan   plan
	before balances
	nonce  uint64
	op     api.Operation
}

func (s *show) race(ctx context.Context, maker *trader, takers []*trader) error {
	s.say("\n2. Two takers race for one order.")
	offer, err := maker.trade(ctx, "create_trade", `{"offerAsset":"USDC","offerAmount":"1000","requestAsset":"COTI","requestAmount":"20000"}`)
	if err != nil {
		return err
	}
	s.say("   The maker offers 1,000 USDC.e for 20,000 COTI. Both sign a fill before the next block.")
	racers := make([]*racer, len(takers))
	for i, taker := range takers {
		if racers[i], err = s.lineUp(ctx, taker, offer.Order.Handle); err != nil {
			return err
		}
	}
	if err := s.runInOneBlock(ctx, racers); err != nil {
		return err
	}
	return s.judge(racers)
}

func (s *show) lineUp(ctx context.Context, taker *trader, id order.ID) (r *racer, err error) {
	r = &racer{trader: taker}
	if r.plan, err = r.prepare(ctx, "fill", fmt.Sprintf(`{"order":%q,"inputAmount":"20000"}`, id)); err != nil {
		return nil, err
	}
	if r.before, err = s.balancesOf(r.wallet); err != nil {
		return nil, err
	}
	r.nonce, err = s.nonceOf(ctx, r)
	return r, err
}

func (s *show) nonceOf(ctx context.Context, r *racer) (nonce uint64, err error) {
	err = s.node.Ask(ctx, func(b *node.Batch) { node.PendingNonce(b, r.wallet).Into(&nonce) })
	return nonce, err
}

// runInOneBlock delays the next block until both fills are at the node. With instant mining
// the slower signer would see that the order is gone, and sign nothing.
func (s *show) runInOneBlock(ctx context.Context, racers []*racer) error {
	if err := s.control.SetFaults(control.Faults{HoldMining: true}); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	for _, r := range racers {
		group.Go(func() (err error) {
			r.op, err = r.execute(ctx, r.plan)
			return err
		})
	}
	group.Go(func() error {
		return errors.Join(s.awaitFills(ctx, racers), s.control.Mine(), s.control.SetFaults(control.Faults{}))
	})
	return group.Wait()
}

func (s *show) awaitFills(ctx context.Context, racers []*racer) error {
	ctx, cancel := context.WithTimeout(ctx, raceStart)
	defer cancel()
	for waiting := racers; len(waiting) > 0; {
		switch nonce, err := s.nonceOf(ctx, waiting[0]); {
		case err != nil:
			return fmt.Errorf("the fill of the %s did not reach the node: %w", waiting[0].name, err)
		case nonce > waiting[0].nonce:
			waiting = waiting[1:]
		default:
			time.Sleep(poll)
		}
	}
	return nil
}

// judge tells the result from the chain's balances, and fails unless one taker won and the other paid only gas.
func (s *show) judge(racers []*racer) error {
	winners := 0
	for _, r := range racers {
		after, err := s.balancesOf(r.wallet)
		if err != nil {
			return err
		}
		change, verdict := after.since(r.before), "wins"
		if ended(r.op, runner.Completed) {
			winners++
		} else if verdict = "loses only its gas"; change.usdc.Sign() != 0 || change.coti.CmpAbs(amount.Unit(manifest.COTI().Decimals)) > 0 {
			return fmt.Errorf("the %s lost the race, and more than the most that gas may cost", r.name)
		}
		s.say("   The %s %s: %s USDC.e, %s COTI.", r.name, verdict, signed(usdc(), change.usdc), signed(manifest.COTI(), change.coti))
	}
	if winners != 1 {
		return fmt.Errorf("the race had %d winners", winners)
	}
	return nil
}

func inWords(amounts []action.Redacted) string {
	var words []string
	for _, a := range amounts {
		words = append(words, strings.TrimSpace(amount.Group(a.Amount)+" "+a.Asset.Symbol))
	}
	return strings.Join(words, " and ")
}
