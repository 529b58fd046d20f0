package order

import (
	"cmp"
	"math/big"
	"strings"

	"github.com/ethereum/go-ethereum/common"
	"github.com/holiman/uint256"

	"chainwhisper/runtime/contract"
	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/manifest"
)

// ID names an order: each escrow counts its own from 1. It is comparable, its zero
// value means no order, and in JSON it is its handle.
type ID struct {
	Escrow manifest.Key
	Local  uint256.Int
}

// NewID returns the id of an escrow's order, or the zero ID if local is 0.
func NewID(escrow manifest.Key, local *big.Int) ID {
	if local.Sign() == 0 {
		return ID{}
	}
	return ID{escrow, *uint256.MustFromBig(local)}
}

// EscrowAt returns the escrow at an address, if it is one of the four.
func EscrowAt(address common.Address) (manifest.Key, bool) {
	for _, key := range manifest.Escrows {
		if key.Address() == address {
			return key, true
		}
	}
	return "", false
}

// ParseID reads an escrow's address and a decimal local id given in the named argument.
func ParseID(field, escrowContract, localID string) (ID, error) {
	escrow, ok := EscrowAt(common.HexToAddress(escrowContract))
	if !ok || !common.IsHexAddress(escrowContract) {
		return ID{}, fault.Invalid(field, "%s does not name one of the four ChainWhisper escrows", field)
	}
	local, err := uint256.FromDecimal(localID)
	if err != nil || local.IsZero() || local.Dec() != localID {
		return ID{}, fault.Invalid(field, "%s must have a local id from 1 to 2^256-1, in decimal without leading zeros", field)
	}
	return ID{escrow, *local}, nil
}

// ParseHandle reads cw_<escrow>_<local id> given in the named argument.
func ParseHandle(field, handle string) (ID, error) {
	parts := strings.SplitN(handle, "_", 3)
	if len(parts) != 3 || parts[0] != "cw" || len(parts[1]) != 2*common.AddressLength {
		return ID{}, fault.Invalid(field, "%s must be a handle of the form cw_<40 hex digits>_<number>", field).
			Then("Take the handle from chainwhisper_list_orders.")
	}
	return ParseID(field, "0x"+parts[1], parts[2])
}

// IsZero reports whether the ID names no order.
func (id ID) IsZero() bool { return id == ID{} }

// Compare orders ids by escrow, then by number.
func (id ID) Compare(other ID) int {
	return cmp.Or(cmp.Compare(id.Escrow, other.Escrow), id.Local.Cmp(&other.Local))
}

// InLog returns the order that an escrow's log names in the given topic, or the zero ID.
func InLog(log contract.Log, topic int) ID {
	escrow, known := EscrowAt(log.Address)
	if !known || topic >= len(log.Topics) {
		return ID{}
	}
	return NewID(escrow, log.Topics[topic].Big())
}

// Number returns the local id as the ABI takes it.
func (id ID) Number() *big.Int { return id.Local.ToBig() }

// Topic returns the local id as an indexed event argument.
func (id ID) Topic() common.Hash { return id.Local.Bytes32() }

// String returns the handle, or "" for no order.
func (id ID) String() string {
	if id.IsZero() {
		return ""
	}
	return "cw_" + manifest.Hex(id.Escrow.Address())[2:] + "_" + id.Local.Dec()
}

// Short names the order for a person.
func (id ID) Short() string {
	return strings.TrimSuffix(string(id.Escrow), "Escrow") + " #" + id.Local.Dec()
}

// MarshalText writes the handle.
func (id ID) MarshalText() ([]byte, error) { return []byte(id.String()), nil }

// UnmarshalText reads what MarshalText wrote.
func (id *ID) UnmarshalText(text []byte) (err error) {
	if *id = (ID{}); len(text) > 0 {
		*id, err = ParseHandle("order", string(text))
	}
	return err
}
