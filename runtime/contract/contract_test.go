package contract

import (
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"chainwhisper/runtime/manifest"
)

func TestABIsHaveTheDeployedSelectors(t *testing.T) {
	count := 0
	for _, pinned := range manifest.Mainnet().Contracts {
		for _, selector := range pinned.Selectors {
			count++
			if _, err := Of(pinned.Key).ABI().MethodById(common.FromHex(selector)); err != nil {
				t.Errorf("%s: %v", pinned.Key, err)
			}
		}
	}
	if count != 49 {
		t.Errorf("compared %d selectors, want 49", count)
	}
	if got := PrivateToken.Selector("approve0"); got != [4]byte{0x8e, 0x53, 0x2c, 0x44} {
		t.Errorf("the encrypted approval is %x", got)
	}
}
