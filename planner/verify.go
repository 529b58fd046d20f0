package planner

import (
	"bytes"
	"context"
	"encoding/json"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/planner/network"
	"chainwhisper/runtime/receipt"
	"chainwhisper/runtime/tool"
)

type verifyArguments struct {
	Receipt    document        `json:"receipt" required:"true" desc:"The result of chainwhisper_get_receipt, unchanged."`
	CheckChain bool            `json:"checkChain" desc:"Also compare its transactions with the node's."`
	Wallet     *common.Address `json:"wallet" desc:"Accept only this wallet's receipt. Default: any wallet, named in the result."`
}

// document is a receipt given as an object, or as the text of a file.
type document []byte

// ArgumentSchema implements tool.Argument.
func (*document) ArgumentSchema() tool.Schema { return tool.Schema{Type: "object"} }

// ReadArgument implements tool.Argument.
func (d *document) ReadArgument(v tool.Value) error {
	var text string
	if v.Into(&text) == nil {
		*d = document(text)
		return nil
	}
	return v.Into((*json.RawMessage)(d))
}

func verify(ctx context.Context, n *network.Network, args verifyArguments) (receipt.Verdict, error) {
	options := receipt.Options{Wallet: args.Wallet}
	if args.CheckChain {
		options.Node = n.Client
	}
	return receipt.Verify(ctx, bytes.NewReader(args.Receipt), options)
}
