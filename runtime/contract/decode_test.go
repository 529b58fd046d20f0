package contract_test

import (
	"math/big"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/contract"
)

func TestEventTakesTheWantedArgumentsAndRefusesOtherShapes(t *testing.T) {
	to := common.Address{2}
	log := contract.Log{
		Topics: []common.Hash{contract.ERC20.Topic("Transfer"), {}, common.BytesToHash(to[:])},
		Data:   common.BigToHash(big.NewInt(7)).Bytes(),
	}
	type transfer struct {
		Absent, Value *big.Int
		To            common.Address
	}
	if got, err := contract.Event[transfer](contract.ERC20, "Transfer", log); err != nil || got.To != to || got.Value.Int64() != 7 || got.Absent != nil {
		t.Errorf("got %+v and %v", got, err)
	}
	if _, err := contract.Event[struct{ Value bool }](contract.ERC20, "Transfer", log); err == nil {
		t.Error("read a number as a flag")
	}
	for name, damaged := range map[string]contract.Log{
		"a missing topic": {Topics: log.Topics[:2], Data: log.Data},
		"short data":      {Topics: log.Topics, Data: log.Data[1:]},
		"no data":         {Topics: log.Topics},
	} {
		if _, err := contract.Event[transfer](contract.ERC20, "Transfer", damaged); err == nil {
			t.Errorf("read a log with %s", name)
		}
	}
}
