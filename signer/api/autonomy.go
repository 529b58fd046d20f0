package api

import (
	"chainwhisper/runtime/tool"
	"chainwhisper/signer/policy/proposal"
)

// RequestAutonomy proposes a policy.
var RequestAutonomy = tool.Def[proposal.Request, Answer[proposal.Policy]]{
	Name: "chainwhisper_request_autonomy",
	Description: "Asks the owner for a policy under which you sign without confirmations, and returns it as approved; " +
		"pass its id as policyId. If the status is pending, repeat the call. For a single trade, just execute it.",
	Hints: tool.Hints{Destructive: true},
	Shape: tool.Signer,
}

// AutonomyStatus lists the caller's policies.
var AutonomyStatus = tool.Def[NoArguments, Autonomy]{
	Name: "chainwhisper_autonomy_status",
	Description: "Returns your policies with the headroom of each limit, and whether autonomy is paused. " +
		"To test one plan use chainwhisper_execute_action with dryRun.",
	Hints: tool.Hints{ReadOnly: true, Idempotent: true},
	Shape: tool.SignerValue,
}

// TightenLimits lowers a limit.
var TightenLimits = tool.Def[proposal.Tightening, proposal.Policy]{
	Name: "chainwhisper_tighten_limits",
	Description: "Lowers one limit of your policy for good, and returns the policy. Nothing raises a limit: " +
		"for more, ask with chainwhisper_request_autonomy.",
	Hints: tool.Hints{Idempotent: true},
	Shape: tool.SignerValue,
}

// PauseAutonomy pauses every policy.
var PauseAutonomy = tool.Def[NoArguments, Autonomy]{
	Name: "chainwhisper_pause_autonomy",
	Description: "Pauses every policy at once, and returns their status. Only the owner can resume. Open orders stay open, " +
		"and the owner can still confirm actions. In an emergency use chainwhisper_trigger_kill_switch.",
	Hints: tool.Hints{Idempotent: true},
	Shape: tool.SignerValue,
}

// TriggerKillSwitch stops the signer.
var TriggerKillSwitch = tool.Def[NoArguments, Autonomy]{
	Name: "chainwhisper_trigger_kill_switch",
	Description: "For emergencies: pauses every policy, declines what waits and refuses all agents' writes until the owner " +
		"clears it. Returns the status. Open orders stay open. To halt policies only, use chainwhisper_pause_autonomy.",
	Hints: tool.Hints{Destructive: true, Idempotent: true},
	Shape: tool.SignerValue,
}

// Autonomy is the pause and the stop, and the caller's policies if the wallet is unlocked.
type Autonomy struct {
	proposal.Status
	Stopped bool `json:"stopped"`
}
