package dashboard

import (
	"cmp"
	"context"
	"encoding/csv"
	"io"
	"math/big"
	"slices"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/action"
	"chainwhisper/runtime/manifest"
	"chainwhisper/signer/owner"
)

const (
	// exportPage is how many lines an export reads in one transaction of the store.
	exportPage = 500
	maxCell    = 1000
	// byteOrderMark makes spreadsheets read the file as UTF-8.
	byteOrderMark = "\ufeff"
)

var columns = []string{
	"time_utc", "network", "title", "status", "agent", "paid_amount", "paid_asset", "received_amount", "received_asset",
	"gas_coti", "fee_coti", "transaction", "operation_id", "detail",
}

// ExportCSV writes the whole history, newest first. It writes nothing unless the chain's
// fills can be read, since a file without them would look complete.
func (d *Dashboard) ExportCSV(ctx context.Context, w io.Writer) error {
	fills, err := d.fills.get(ctx, d, fillsAge, d.readFills)
	if err != nil {
		return err
	}
	if _, err := io.WriteString(w, byteOrderMark); err != nil {
		return err
	}
	out := csv.NewWriter(w)
	out.UseCRLF = true
	rows := [][]string{columns}
	for from := new(newest); from != nil; rows = nil {
		var lines []line
		if lines, from, err = d.lines(*from, fills.value, exportPage); err != nil {
			return err
		}
		for _, l := range lines {
			rows = append(rows, l.rows(d.Manifest)...)
		}
		if err := cmp.Or(out.WriteAll(rows), ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}

// rows gives a line one row, and one more for each further asset, so that the columns add up.
func (l line) rows(m *manifest.Manifest) (rows [][]string) {
	a := l.activity(m)
	status := "filled"
	if l.op != nil {
		status = string(l.op.Status)
	}
	gas, fee := l.costs()
	transaction := ""
	if a.Transaction != (common.Hash{}) {
		transaction = a.Transaction.Hex()
	}
	for i := range max(1, len(a.Paid), len(a.Received)) {
		rows = append(rows, slices.Concat(
			[]string{a.Time.UTC().Format(time.DateTime), m.Name, text(a.Title), status, outsideText(a.Agent)},
			legCells(a.Paid, i), legCells(a.Received, i),
			[]string{gas, fee, transaction, text(a.OperationID), text(a.Detail)},
		))
		gas, fee = "", ""
	}
	return rows
}

// costs are unknown for a fill that this signer did not make.
func (l line) costs() (gas, fee string) {
	if l.op == nil {
		return "", ""
	}
	fees := new(big.Int)
	for _, result := range l.op.Results {
		if result.Outcome != nil {
			fees.Add(fees, result.Outcome.Fee)
		}
	}
	return manifest.COTI().Format(l.op.GasCost()), manifest.COTI().Format(fees)
}

func legCells(legs []action.Leg, i int) []string {
	switch {
	case i >= len(legs):
		return []string{"", ""}
	case legs[i].Amount == nil:
		return []string{"unknown", legs[i].Asset.Symbol}
	}
	return []string{legs[i].Asset.Format(legs[i].Amount), legs[i].Asset.Symbol}
}

// text keeps a cell from being read as a formula. Some spreadsheets split cells at semicolons
// and others ignore quotes there, so what follows a separator is guarded like a start.
func text(cell string) string {
	var out strings.Builder
	atStart := true
	for _, r := range owner.Plain(cell, maxCell) {
		if atStart && strings.ContainsRune("=+-@＝＋－＠", r) {
			out.WriteByte('\'')
		}
		out.WriteRune(r)
		atStart = r == ';' || r == ',' || atStart && (r == ' ' || r == '"')
	}
	return out.String()
}

// outsideText also keeps a name such as 1e5 or 3/4 from becoming a number or a date.
func outsideText(cell string) string {
	if cell = text(cell); cell != "" && strings.ContainsRune("0123456789.(", rune(cell[0])) {
		return "'" + cell
	}
	return cell
}
