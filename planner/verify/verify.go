// Package verify is the planner's tool for checking receipts.
package verify

import (
	"bytes"
	"context"
	"encoding/json"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/planner/venue"
	"chainwhisper/runtime/receipt"
	"chainwhisper/runtime/tool"
)

type arguments struct {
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

// Tools returns chainwhisper_verify_receipt.
func Tools() []tool.Tool {
	return []tool.Tool{
		tool.Def[arguments, receipt.Verdict]{
			Name: "chainwhisper_verify_receipt",
			Description: "Checks a receipt's signature and runs its recipe again, offline. Returns VERIFIED with the wallet, the signing key " +
				"and the private fields not recomputed, or MISMATCH with the field. Over 64 KiB, the owner runs `chainwhisper verify FILE`.",
			Hints: venue.Hints,
		}.Handle(verify),
	}
}

func verify(ctx context.Context, args arguments) (receipt.Verdict, error) {
	options := receipt.Options{Wallet: args.Wallet}
	if args.CheckChain {
		options.Node = venue.From(ctx).Client
	}
	return receipt.Verify(ctx, bytes.NewReader(args.Receipt), options)
}
