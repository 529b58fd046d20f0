package signer

import (
	"context"
	"io"

	"chainwhisper/runtime/fault"
	"chainwhisper/signer/api"
	"chainwhisper/signer/audit"
	"chainwhisper/signer/runner"
	"chainwhisper/signer/store"
)

// getReceipt answers for another agent's operation exactly as for an unknown one.
func (s *session) getReceipt(_ context.Context, c caller, args api.ReceiptArgs) (result api.Receipt, err error) {
	err = s.store.View(func(tx *store.Tx) error {
		op, err := runner.Stored(tx, args.OperationID)
		switch {
		case err != nil:
			return err
		case op == nil || op.Agent == "" || op.Agent != c.name:
			return fault.New(fault.OperationNotFound, "you have no operation with this id").At("operationId").
				Then("Give the operationId that chainwhisper_execute_action returned.")
		case !op.Ended():
			return fault.New(fault.OperationInProgress, "the operation has not ended, so it has no receipt yet").
				Then("Wait for it with chainwhisper_get_operation.")
		}
		result.Receipt, err = audit.Receipt(tx, op.ID)
		return err
	})
	return result, err
}

// ExportReceipts implements owner.Controls.
func (s *Signer) ExportReceipts(w io.Writer) error {
	return s.with(func(s *session) error { return s.audit.Export(w, s.store, s.Now()) })
}
