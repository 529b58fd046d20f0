package doctor

import (
	"context"
	"errors"
	"math/big"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/attest"
	"chainwhisper/runtime/config"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/node"
	"chainwhisper/runtime/order"
	"chainwhisper/runtime/price"
)

const (
	// firstAnswer bounds the first request, and nodePatience all of them.
	firstAnswer  = 5 * time.Second
	nodePatience = 20 * time.Second
	maxClockGap  = 5 * time.Minute
	// ordersPerEscrow is how many of each escrow's newest open orders are decoded.
	ordersPerEscrow = 30

	otherNode    = "Try again; if it persists, choose another RPC address in the app's settings."
	newerRelease = "Try another RPC address; if it says the same, look for a newer release."
)

// probe asks one node, which has shown that it serves the manifest's chain.
type probe struct {
	client   *node.Client
	manifest *manifest.Manifest
	// fullBatch is the batch size before any refusal.
	fullBatch int
}

func checkNode(ctx context.Context, network config.Network) []Finding {
	ctx, cancel := context.WithTimeout(ctx, nodePatience)
	defer cancel()
	p, reached := reach(ctx, network)
	if reached.Result == Problem {
		findings := []Finding{reached}
		for _, c := range []check{contracts, orders, oracle, batching} {
			findings = append(findings, c.found(Skipped, "needs the node"))
		}
		return findings
	}
	return []Finding{reached, p.checkContracts(ctx), p.checkOrders(ctx), p.checkOracle(ctx), p.checkBatching(ctx)}
}

// The checks that need the node.
const (
	contracts check = "contracts"
	orders    check = "orders"
	oracle    check = "oracle"
	batching  check = "batching"
)

func reach(ctx context.Context, network config.Network) (probe, Finding) {
	const c = check("node")
	ctx, cancel := context.WithTimeout(ctx, firstAnswer)
	defer cancel()
	// The rest of an address may be an API key.
	host, advice := "the node", "Check your connection. "+otherNode
	if address, err := url.Parse(network.RPCURL); err == nil {
		host = address.Host
	}
	if network.Manifest.Simulated {
		advice = howToStart(network)
	}
	p := probe{manifest: network.Manifest}
	var chainID uint64
	var head node.Head
	client, err := node.Dial(network.RPCURL)
	if err == nil {
		p.fullBatch = client.BatchLimit()
		head, err = client.Read(ctx, func(b *node.Batch) { node.ChainID(b).Into(&chainID) })
	}
	p.client = client
	switch gap := time.Since(head.Time).Abs(); {
	case err != nil:
		return p, c.found(Problem, "%s: %v", host, fault.From(err)).then(advice)
	case chainID != p.manifest.ChainID:
		return p, c.found(Problem, "%s serves chain %d, not %d", host, chainID, p.manifest.ChainID).then("Set an RPC address of " + p.manifest.Name + ".")
	case gap > maxClockGap:
		return p, c.found(Warning, "the newest block at %s is %s away from this computer's clock", host, gap.Round(time.Minute)).
			then("Check the computer's clock; if it is right, choose another RPC address.")
	}
	return p, c.found(OK, "%s serves chain %d, at block %d", host, chainID, head.Number)
}

func (c check) unanswered(err error) Finding {
	return c.found(Problem, "%v", fault.From(err)).then(otherNode)
}

func (p probe) checkContracts(ctx context.Context) Finding {
	var differences []string
	keys := attest.All(p.manifest)
	if err := p.client.Ask(ctx, func(b *node.Batch) { attest.Check(b, p.manifest, keys...).Into(&differences) }); err != nil {
		return contracts.unanswered(err)
	}
	if len(differences) > 0 {
		return contracts.found(Problem, "%s", strings.Join(differences, "; ")).then("Nothing is signed for a changed contract. " + newerRelease)
	}
	return contracts.found(OK, "all %d code hashes match, and the registry names the pinned contracts", len(keys))
}

func (p probe) checkOrders(ctx context.Context) Finding {
	index := order.OpenPublic()
	head, err := index.Read(ctx, p.client, nil)
	if err != nil {
		return undecoded(err)
	}
	var page []order.ID
	for _, list := range index {
		page = append(page, slices.SortedFunc(slices.Values(list.Rows), order.ID.Compare)[max(0, len(list.Rows)-ordersPerEscrow):]...)
	}
	decoded, err := order.ReadAll(ctx, p.client, head, page)
	if err != nil {
		return undecoded(err)
	}
	// Direct orders are on no public list, so the first one ever made stands for them.
	switch direct, _, err := order.Fetch(ctx, p.client, order.NewID(manifest.DirectEscrow, big.NewInt(1))); {
	case err == nil:
		decoded = append(decoded, direct)
	case !fault.Is(err, fault.NotFound) && !errors.Is(err, order.ErrUnverified):
		return undecoded(err)
	}
	if len(decoded) == 0 {
		return orders.found(Warning, "there is no order in a verified token to try the decoders on").then("Run doctor again when the venue has open orders.")
	}
	return orders.found(OK, "decoded %d orders; the public lists hold %d", len(decoded), len(index.IDs()))
}

func undecoded(err error) Finding {
	return orders.found(Problem, "%v", fault.From(err)).then(newerRelease)
}

func (p probe) checkOracle(ctx context.Context) Finding {
	source := price.New(p.manifest, p.client, price.Feeds{}, time.Now)
	if err := p.client.Ask(ctx, source.Queue); err != nil {
		return oracle.unanswered(err)
	}
	snapshot := source.Snapshot(ctx)
	var fresh, missing []string
	for _, asset := range manifest.Assets() {
		switch {
		case asset.OracleSymbol == "":
		case len(snapshot.Quotes(asset)) == 0:
			missing = append(missing, asset.Symbol)
		default:
			fresh = append(fresh, asset.Symbol)
		}
	}
	if missing != nil {
		return oracle.found(Warning, "no fresh rate for %s", strings.Join(missing, ", ")).
			then("Try again later. Until then their Portal transfers can fail, and the outside price feeds are not cross-checked.")
	}
	return oracle.found(OK, "fresh rates for %s", strings.Join(fresh, ", "))
}

// checkBatching sends the largest batch that the node has not refused yet.
func (p probe) checkBatching(ctx context.Context) Finding {
	full := p.fullBatch
	err := p.client.Ask(ctx, func(b *node.Batch) {
		for i := range p.client.BatchLimit() {
			node.Balance(b, common.BigToAddress(big.NewInt(int64(i)))).Into(new(*big.Int))
		}
	})
	if err != nil {
		return batching.unanswered(err)
	}
	if limit := p.client.BatchLimit(); limit < full {
		return batching.found(Warning, "the node refuses full batches, so calls go %d a request, not %d", limit, full).
			then("Everything works, but slower. Another RPC address may be faster.")
	}
	return batching.found(OK, "the node takes %d calls in a request", full)
}
