package signer

import (
	"time"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/fault"
	"chainwhisper/signer/runner"
)

const (
	// maxClockGap is how far the computer's clock may be from the newest block's while a policy trades.
	maxClockGap = 30 * time.Minute
	// A policy's verdict lasts verdictLife, and stepTime longer for each transaction signed under it.
	verdictLife = 5 * time.Minute
	stepTime    = 30 * time.Second
)

// checkClock keeps a policy from trading on a wrong clock, which could renew a day's budget
// or outlast the policy's expiry. A node that is far behind looks the same.
func checkClock(d *draft) error {
	if action.OnlyExits(d.Parts) || d.BuiltAt.Sub(d.Facts.Head.Time).Abs() <= maxClockGap {
		return nil
	}
	return fault.New(fault.StaleState, "the computer's clock is more than half an hour from the chain's newest block, so no policy trades").
		Then("Ask the owner to check the clock and the node. Without policyId the owner is asked instead.")
}

// checkVerdictAge ends an operation that a sleep or an outage has held up: its price was
// compared with a market that has moved on, and nobody is watching.
func checkVerdictAge(op *runner.Operation, now time.Time) error {
	life := verdictLife + time.Duration(len(op.Transactions))*stepTime
	if action.OnlyExits(op.Parts()) || now.Round(0).Sub(op.Authorisation.At) <= life {
		return nil
	}
	return fault.New(fault.StaleState, "the action was held up for minutes, so the prices by which the policy judged it are out of date")
}
