package agents

import (
	"math/big"
	"strings"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/link"
	"chainwhisper/runtime/manifest"
	"chainwhisper/runtime/negotiation"
	"chainwhisper/runtime/order"
	"chainwhisper/signer/api"
	"chainwhisper/signer/runner"
)

const pollingIntervalMs = 1000

// report tells an agent how its operation stands. No confidential amount passes here.
func (r request) report(op *runner.Operation) api.Operation {
	shown := api.Operation{
		Version: "cw.operation-status/2", OperationID: op.ID, OperationHash: op.Hash,
		Status: string(op.Status), Summary: op.Summary, Notes: op.Notes,
		Delay: op.Delay.Reason, UserActionRequired: op.Delay.NeedsOwner,
	}
	for _, t := range op.Transactions {
		shown.TransactionHashes = append(shown.TransactionHashes, t.Hash())
		if page := r.Manifest.TransactionLink(t.Hash()); page != "" {
			shown.TransactionLinks = append(shown.TransactionLinks, page)
		}
	}
	if op.Fault != nil {
		shown.ErrorCode, shown.Error = op.Fault.Code, &api.Problem{Error: *op.Fault, Limit: op.Detail.Limit}
	}
	switch op.Status {
	case runner.NeedsSetup:
		r.reportSetup(op, &shown)
		fallthrough
	case runner.NeedsConfirmation, runner.NeedsPrivateInput, runner.NeedsReprepare:
		shown.UserActionRequired = true
	}
	if !op.Ended() {
		shown.NextPollingIntervalMs = new(pollingIntervalMs)
		return shown
	}
	if shown.Error != nil && strings.HasPrefix(op.ID, negotiation.OperationPrefix) {
		// A decline and a timeout are as final as a revert, so that repeating a call cannot nag the owner.
		shown.Error.Next = "This exact message is never tried again. For another attempt, use a new messageId."
	}
	r.reportResults(op, &shown)
	return shown
}

func (r request) reportSetup(op *runner.Operation, shown *api.Operation) {
	shown.SetupRequirement = &api.SetupRequirement{Kind: "private-token-setup", Assets: op.Detail.Assets}
	if op.Fault.Code != fault.PrivacySetupRequired {
		return
	}
	shown.SetupRequirement.Kind = "privacy-onboarding"
	if !r.Private.Key().IsZero() {
		dead := fault.New(fault.ReprepareRequired, "this plan was made before private trading was enabled").Then("Prepare the action again.")
		shown.Status, shown.ErrorCode, shown.Error, shown.SetupRequirement = string(runner.NeedsReprepare), dead.Code, &api.Problem{Error: *dead}, nil
	}
}

func (r request) reportResults(op *runner.Operation, shown *api.Operation) {
	protocolFees := new(big.Int)
	var paid, received, returned []action.Leg
	for i, result := range op.Results {
		shown.Parts = append(shown.Parts, r.reportPart(op.Parts()[i], result))
		if outcome := result.Outcome; outcome != nil {
			protocolFees.Add(protocolFees, outcome.Fee)
			bought, back := outcome.Split(op.Parts()[i].Effects)
			paid, received, returned = action.Sum(paid, outcome.Paid), action.Sum(received, bought), action.Sum(returned, back)
			if outcome.MessageID != nil {
				shown.MessageID = outcome.MessageID.String()
			}
		}
	}
	switch {
	case op.Status == runner.Completed && len(shown.Parts) == 1:
		shown.Result, shown.Parts = &shown.Parts[0], nil
	case op.Status == runner.Completed:
		shown.Result = &api.Result{Action: "batch", Status: shown.Status, Paid: disclosed(paid), Received: disclosed(received), Returned: disclosed(returned)}
	case len(shown.Parts) == 1:
		shown.Parts = nil
	}
	if shown.Result != nil {
		native := manifest.COTI()
		shown.Result.Fees = &api.Fees{Asset: native.Symbol, Network: native.Format(op.GasCost()), Protocol: native.Format(protocolFees)}
	}
}

func (r request) reportPart(part action.Part, result runner.Result) api.Result {
	e := part.Effects
	shown := api.Result{Action: string(e.Kind), Status: "skipped", Target: e.Order, Error: result.Fault}
	if result.Fault != nil {
		shown.Status = string(runner.Failed)
	}
	if result.Outcome == nil {
		return shown
	}
	bought, back := result.Outcome.Split(e)
	shown.Status, shown.Paid, shown.Received, shown.Returned = string(runner.Completed), disclosed(result.Outcome.Paid), disclosed(bought), disclosed(back)
	if id := result.Outcome.Opened; !id.IsZero() {
		shown.Order = &api.OpenedOrder{Handle: id, Status: string(order.Open), ShareableAppLink: link.Order(r.Manifest, id)}
	}
	if e.OrderType != "" && !e.Kind.Has(action.Manages) {
		shown.CanonicalType = order.Describe(e.OrderType, e.Pair[0], e.Pair[1], relation(part))
	}
	return shown
}

func relation(part action.Part) order.Relation {
	switch e := part.Effects; {
	case e.Kind.Has(action.Takes):
		return part.Intent.Order.Relation()
	case e.Kind.Has(action.Counters):
		return order.Counter
	case e.Kind.Has(action.Edits) && e.Opens:
		return order.Replacement
	}
	return order.Primary
}

// disclosed does not call a public amount private merely because the receipt left it unknown.
func disclosed(legs []action.Leg) []action.Redacted {
	shown := action.Redact(legs)
	for i, leg := range legs {
		shown[i].Private = leg.Confidential
	}
	return shown
}
