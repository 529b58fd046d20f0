package signer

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
func (s *session) report(op *runner.Operation) api.Operation {
	r := api.Operation{
		Version: "cw.operation-status/2", OperationID: op.ID, OperationHash: op.Hash,
		Status: string(op.Status), Summary: op.Summary, Notes: op.Notes,
	}
	for _, t := range op.Transactions {
		r.TransactionHashes = append(r.TransactionHashes, t.Hash())
		if page := s.manifest.TransactionLink(t.Hash()); page != "" {
			r.TransactionLinks = append(r.TransactionLinks, page)
		}
	}
	if op.Fault != nil {
		r.ErrorCode, r.Error = op.Fault.Code, &api.Problem{Error: *op.Fault, Limit: op.Detail.Limit, Asked: op.Detail.Asked, Left: op.Detail.Left}
	}
	switch op.Status {
	case runner.NeedsSetup:
		s.reportSetup(op, &r)
		fallthrough
	case runner.NeedsConfirmation, runner.NeedsPrivateInput, runner.NeedsReprepare:
		r.UserActionRequired = true
	}
	if !op.Ended() {
		r.NextPollingIntervalMs = new(pollingIntervalMs)
		return r
	}
	if r.Error != nil && strings.HasPrefix(op.ID, negotiation.OperationPrefix) {
		// A decline and a timeout are as final as a revert, so that repeating a call cannot nag the owner.
		r.Error.Next = "This exact message is never tried again. For another attempt, use a new messageId."
	}
	s.reportResults(op, &r)
	return r
}

func (s *session) reportSetup(op *runner.Operation, r *api.Operation) {
	r.SetupRequirement = &api.SetupRequirement{Kind: "private-token-setup", Assets: op.Detail.Assets}
	if op.Fault.Code != fault.PrivacySetupRequired {
		return
	}
	r.SetupRequirement.Kind = "privacy-onboarding"
	if !s.private.Key().IsZero() {
		dead := fault.New(fault.ReprepareRequired, "this plan was made before private trading was enabled").Then("Prepare the action again.")
		r.Status, r.ErrorCode, r.Error, r.SetupRequirement = string(runner.NeedsReprepare), dead.Code, &api.Problem{Error: *dead}, nil
	}
}

func (s *session) reportResults(op *runner.Operation, r *api.Operation) {
	protocolFees := new(big.Int)
	var paid, received, returned []action.Leg
	for i, result := range op.Results {
		r.Parts = append(r.Parts, s.reportPart(op.Parts()[i], result))
		if outcome := result.Outcome; outcome != nil {
			protocolFees.Add(protocolFees, outcome.Fee)
			bought, back := outcome.Split(op.Parts()[i].Effects)
			paid, received, returned = action.Sum(paid, outcome.Paid), action.Sum(received, bought), action.Sum(returned, back)
			if outcome.MessageID != nil {
				r.MessageID = outcome.MessageID.String()
			}
		}
	}
	switch {
	case op.Status == runner.Completed && len(r.Parts) == 1:
		r.Result, r.Parts = &r.Parts[0], nil
	case op.Status == runner.Completed:
		r.Result = &api.Result{Action: "batch", Status: r.Status, Paid: disclosed(paid), Received: disclosed(received), Returned: disclosed(returned)}
	case len(r.Parts) == 1:
		r.Parts = nil
	}
	if r.Result != nil {
		native := manifest.COTI()
		r.Result.Fees = &api.Fees{Asset: native.Symbol, Network: native.Format(op.GasCost()), Protocol: native.Format(protocolFees)}
	}
}

func (s *session) reportPart(part action.Part, result runner.Result) api.Result {
	e := part.Effects
	r := api.Result{Action: string(e.Kind), Status: "skipped", Target: e.Order, Error: result.Fault}
	if result.Fault != nil {
		r.Status = string(runner.Failed)
	}
	if result.Outcome == nil {
		return r
	}
	bought, back := result.Outcome.Split(e)
	r.Status, r.Paid, r.Received, r.Returned = string(runner.Completed), disclosed(result.Outcome.Paid), disclosed(bought), disclosed(back)
	if id := result.Outcome.Opened; !id.IsZero() {
		r.Order = &api.OpenedOrder{Handle: id, Status: string(order.Open), ShareableAppLink: link.Order(s.manifest, id)}
	}
	if e.OrderType != "" && e.Kind != action.OrderUpdate {
		r.CanonicalType = order.Describe(e.OrderType, e.Pair[0], e.Pair[1], relation(part))
	}
	return r
}

func relation(part action.Part) order.Relation {
	switch e := part.Effects; {
	case e.Kind == action.Fill:
		return part.Intent.Order.Relation()
	case e.Kind == action.Counter:
		return order.Counter
	case e.Kind == action.Edit && e.Opens:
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
