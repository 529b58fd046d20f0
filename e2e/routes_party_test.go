package e2e

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/big"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/ethclient"

	"chainwhisper/internal/testkit"
	"chainwhisper/internal/testkit/chaintest"
	"chainwhisper/runtime/contract"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/order"
)

// manner is who gives confidential amounts, and who authorises.
type manner string

const (
	ownerTypes    manner = "owner types"
	agentProvides manner = "agent provides"
	policyDecides manner = "policy decides"
)

var showReviews = flag.Bool("reviews", false, "log every review that an owner approves")

var everyManner = []manner{ownerTypes, agentProvides, policyDecides}

// party is one of two traders on a chain, with an agent and an owner at the terminal.
type party struct {
	*testkit.Trader
	*dealings
	agent  *testkit.Agent
	other  *party
	policy string
}

// dealings is what two parties have done, for the search for leaks.
type dealings struct {
	t      *testing.T
	manner manner
	node   *ethclient.Client
	sizes  int64

	hidden       []leg
	opened       []string
	transactions []common.Hash
}

// trade runs a script between two traders in each manner, then verifies their receipts and searches for leaks.
func trade(t *testing.T, manners []manner, script func(maker, taker *party)) {
	t.Parallel()
	for _, m := range manners {
		t.Run(string(m), func(t *testing.T) {
			t.Parallel()
			maker, taker := twoParties(t, m)
			script(maker, taker)
			maker.readThePast()
			taker.readThePast()
			searchForLeaks(t, maker, taker)
		})
	}
}

func twoParties(t *testing.T, m manner) (maker, taker *party) {
	first := testkit.Sandbox(t, "--orders", "0")
	node, err := ethclient.Dial(first.Chain.URL)
	testkit.Check(t, err)
	t.Cleanup(node.Close)
	shared := &dealings{t: t, manner: m, node: node}
	maker, taker = &party{Trader: first, dealings: shared}, &party{Trader: first.Chain.Join(), dealings: shared}
	maker.other, taker.other = taker, maker
	for _, p := range []*party{maker, taker} {
		p.agent = p.Agent("desk")
		p.Type("y") // Allows the agent.
		if m == policyDecides {
			p.adoptPolicy(fmt.Sprintf(`"counterparties":[%q]`, p.other.Wallet))
		}
	}
	return maker, taker
}

// readThePast has the agent read all that it can of the past, and the owner export and verify the audit log.
func (p *party) readThePast() {
	p.t.Helper()
	p.agent.Plan("history", `{"limit":50}`).Want("ok", "true")
	p.agent.Plan("balances", `{}`).Want("ok", "true")
	p.agent.Plan("counterparty", `{"address":%q}`, p.other.Wallet).Want("ok", "true")
	p.agent.Sign("autonomy_status", `{}`).Want("allowed", "true")
	for _, handle := range p.opened {
		p.agent.Plan("get_order", `{"order":%q}`, handle).Want("ok", "true")
	}
	export := filepath.Join(p.Folder, "audit.jsonl")
	p.Do("export " + export)
	if verdict, problem, status := p.Run(p.t, "verify", export, "--rpc", p.Chain.URL); status != 0 {
		p.t.Errorf("the audit log does not verify: %s%s", verdict, problem)
	}
}

func (p *party) adoptPolicy(whom string) {
	p.Type("y")
	p.policy = p.agent.Policy(`{"preset":"pro","agentVisiblePrivateAmounts":true,"actionsPerMinute":1000,%s,
		"pairs":["COTI/USDC.e","p.COTI/USDC.e","COTI/p.USDC.e","p.COTI/p.USDC.e"],
		"bridges":["coti","weth","wbtc","usdt","usdc-e","wada","gcoti","wisp"]}`, whom)
}

// object is a tool's arguments.
type object map[string]any

func (o object) String() string { return string(chaintest.Encoded(o)) }

// given is an amount argument. Hidden ones are listed in the order in which the owner is asked.
type given struct {
	name string
	leg
}

// move is one action, with everything that the test expects of it.
type move struct {
	kind    string
	args    object
	amounts []given
	// method is the escrow function that the last transaction calls.
	method     string
	pays, gets []leg
	// theyGet is what arrives in the other wallet.
	theyGet []leg
	// fee is the protocol fee in COTI. With feeInside it is the gap between pays and gets.
	fee       string
	feeInside bool
	// inexact is set where the review can only bound what is paid and received.
	inexact bool
	shows   []string
}

// do carries a move out and checks the review, the report and both wallets.
func (p *party) do(m move) testkit.Reply {
	p.t.Helper()
	arguments, typed := p.arguments(m)
	mine, theirs := p.watch(m), p.other.watch(m)
	id := p.agent.Prepare(m.kind, arguments)
	if p.manner != ownerTypes && slices.ContainsFunc(m.amounts, func(g given) bool { return g.hidden }) {
		p.searchPlans(m.amounts)
	}
	seen := len(p.Stderr.String())
	if p.policy == "" {
		p.Type(append(typed, "y")...)
	}
	done := p.agent.Execute(id, p.policy)
	what := fmt.Sprintf("%s %s", m.kind, arguments)
	if done.Get("status") != "completed" {
		p.t.Fatalf("%s did not complete: %s", what, done.Text)
	}
	gas := p.checkTransactions(what, m, done)
	p.checkReport(what, m, done, gas)
	costs := []leg{gas}
	if !m.feeInside {
		costs = append(costs, m.feeLeg())
	}
	p.checkBalances(what, mine, m.gets, slices.Concat(m.pays, costs))
	p.checkBalances(what+", for the other wallet", theirs, m.theyGet, nil)
	if p.policy == "" {
		p.checkReview(what, m, seen)
	}
	return done
}

// open is do for a move that opens an order, whose handle it returns.
func (p *party) open(m move) string {
	p.t.Helper()
	handle := p.do(m).Get("result.order.handle")
	if o := p.Chain.Order(handle); o.Maker != p.Wallet || o.Status != order.Open {
		p.t.Fatalf("the reported order %s is %+v", handle, o)
	}
	p.opened = append(p.opened, handle)
	return handle
}

func (m move) feeLeg() leg {
	if m.fee == "" {
		return tokens("0", "COTI")
	}
	return tokens(m.fee, "COTI")
}

// arguments returns what the agent sends and what the owner types.
func (p *party) arguments(m move) (arguments string, typed []string) {
	all := maps.Clone(m.args)
	terms := all
	if changes, nested := all["changes"].(object); nested {
		terms = maps.Clone(changes)
		all["changes"] = terms
	}
	for _, g := range m.amounts {
		switch {
		case g.hidden && p.manner == ownerTypes:
			typed = append(typed, g.decimal())
		case g.whole.Sign() == 0:
		case g.hidden:
			terms[g.name], all["privateAmountMode"] = g.decimal(), "agent-provided"
		default:
			terms[g.name] = g.decimal()
		}
	}
	for _, l := range slices.Concat(m.pays, m.gets, m.theyGet) {
		if l.hidden && l.whole.Sign() > 0 {
			p.hidden = append(p.hidden, l)
		}
	}
	return all.String(), typed
}

func (p *party) watch(m move) map[string]func() string {
	changes := map[string]func() string{}
	symbols := []string{"COTI", "USDC.e", "p.COTI", "p.USDC.e"}
	for _, l := range slices.Concat(m.pays, m.gets) {
		symbols = append(symbols, l.symbol)
	}
	for _, symbol := range symbols {
		if changes[symbol] == nil {
			changes[symbol] = p.Watch(symbol)
		}
	}
	return changes
}

func (d *dealings) checkBalances(what string, changes map[string]func() string, in, out []leg) {
	d.t.Helper()
	for symbol, change := range changes {
		want := tokens("0", symbol)
		for i, l := range slices.Concat(in, out) {
			switch {
			case l.symbol != symbol:
			case i < len(in):
				want = want.plus(l)
			default:
				want = want.minus(l)
			}
		}
		if got := change(); got != want.decimal() {
			d.t.Errorf("%s: the chain shows %s %s, want %s", what, got, symbol, want.decimal())
		}
	}
}

// checkTransactions reads the reported transactions from the chain, and returns their gas cost.
func (d *dealings) checkTransactions(what string, m move, done testkit.Reply) leg {
	d.t.Helper()
	hashes := done.Transactions()
	d.transactions = append(d.transactions, hashes...)
	wei := new(big.Int)
	for _, hash := range hashes {
		receipt, err := d.node.TransactionReceipt(context.Background(), hash)
		testkit.Check(d.t, err)
		wei.Add(wei, new(big.Int).Mul(receipt.EffectiveGasPrice, new(big.Int).SetUint64(receipt.GasUsed)))
	}
	last, _, err := d.node.TransactionByHash(context.Background(), hashes[len(hashes)-1])
	testkit.Check(d.t, err)
	// An unused allowance is cleared after the call.
	if _, toEscrow := order.EscrowAt(*last.To()); !toEscrow && m.inexact && m.method != "" {
		last, _, err = d.node.TransactionByHash(context.Background(), hashes[len(hashes)-2])
		testkit.Check(d.t, err)
	}
	called := ""
	if escrow, ok := order.EscrowAt(*last.To()); ok {
		method, err := contract.Of(escrow).ABI().MethodById(last.Data())
		testkit.Check(d.t, err)
		called = method.RawName
	}
	if called != m.method {
		d.t.Errorf("%s called %q, want %q", what, called, m.method)
	}
	return leg{whole: manifest.COTI().Whole(wei), symbol: "COTI"}
}

func (d *dealings) checkReport(what string, m move, done testkit.Reply, gas leg) {
	d.t.Helper()
	for path, legs := range map[string][]leg{"result.paid": m.pays, "result.received": m.gets} {
		var reported []struct {
			Asset, Amount string
			Private       bool
		}
		if text, found := done.Find(path); found {
			testkit.Check(d.t, json.Unmarshal([]byte(text), &reported))
		}
		if text, found := done.Find("result.returned"); found && path == "result.received" {
			returned := reported[:0:0]
			testkit.Check(d.t, json.Unmarshal([]byte(text), &returned))
			reported = append(reported, returned...)
		}
		var got, want []string
		for _, r := range reported {
			if r.Private {
				r.Amount += "private"
			}
			got = append(got, r.Amount+" "+r.Asset)
		}
		for _, l := range legs {
			amount := l.decimal()
			if l.hidden || l.withheld {
				amount = "private"
			}
			want = append(want, amount+" "+l.symbol)
		}
		if !slices.Equal(got, want) {
			d.t.Errorf("%s: %s is %q, want %q", what, path, got, want)
		}
	}
	if done.Get("result.fees.network") != gas.decimal() || done.Get("result.fees.protocol") != m.feeLeg().decimal() {
		d.t.Errorf("%s reports fees %s, want %s and %s", what, done.Get("result.fees"), gas.decimal(), m.feeLeg().decimal())
	}
}

// lastReview returns the review that the owner approved after the first seen bytes of the terminal.
func (p *party) lastReview(seen int) (review string) {
	p.t.Helper()
	testkit.Eventually(p.t, "the approved review", func() bool {
		for answered := range strings.SplitAfterSeq(p.Stderr.String()[seen:], "Approved.\n") {
			if strings.HasSuffix(answered, "Approved.\n") && strings.Contains(answered, "Network fee") {
				review = answered[strings.LastIndex(answered, "\n=== "):]
			}
		}
		return review != ""
	})
	return review
}

func (p *party) checkReview(what string, m move, seen int) {
	p.t.Helper()
	review, shows := p.lastReview(seen), slices.Clone(m.shows)
	if *showReviews {
		p.t.Log(review)
	}
	trades := m.kind != "order_update"
	for _, l := range slices.Concat(m.pays, m.gets) {
		if !m.inexact && l.whole.Sign() > 0 {
			shows = append(shows, l.glance())
		}
		if l.hidden && trades {
			shows = append(shows, "operator can probably read", "encrypted")
		}
	}
	if trades {
		shows = append(shows, "public")
	}
	if m.fee != "" && m.method != "" {
		shows = append(shows, "Protocol fee "+m.fee+" COTI")
	}
	plain := strings.Join(strings.Fields(review), " ")
	for _, text := range shows {
		if !strings.Contains(plain, text) {
			p.t.Errorf("%s: the review lacks %q:%s", what, text, review)
		}
	}
	if claimed := slices.Contains(shows, unverified); strings.Contains(plain, unverified) != claimed {
		p.t.Errorf("%s: the review should call an amount unverified: %v%s", what, claimed, review)
	}
}

const unverified = "(unverified)"

// shareWithOther passes an unlisted order's link from one owner to the other.
func (p *party) shareWithOther(handle string) (shareLink string) {
	p.t.Helper()
	shareLink = p.Do("share " + handle)
	if accepted := p.other.Do("accept " + shareLink); accepted != handle {
		p.t.Fatalf("accepting the link %s of %s: %s", shareLink, handle, accepted)
	}
	return shareLink
}

func (p *party) wantStatus(handle string, want order.Status) {
	p.t.Helper()
	if got := p.Chain.Order(handle).Status; got != want {
		p.t.Errorf("%s is %s on the chain, want %s", handle, got, want)
	}
}

// updating is a lifecycle call that moves nothing.
func updating(handle, update, method string) move {
	return move{kind: "order_update", args: object{"order": handle, "update": update}, method: method}
}

// refunding is a lifecycle call that brings our own deposit back.
func refunding(handle, update, method string, deposit ...leg) move {
	m := updating(handle, update, method)
	m.gets, m.shows = deposit, []string{"Comes back to you"}
	return m
}
