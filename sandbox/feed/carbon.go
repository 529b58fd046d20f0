package feed

import (
	"encoding/json"
	"net/http"
	"strings"

	"chainwhisper/runtime/manifest"
)

// CarbonPath is where a sandbox serves Carbon's rates.
const CarbonPath = "/carbon/v1/coti/market-rate"

const carbonNative = "0xEeeeeEeeeEeEeeEeEeEeeEEEeeeeEeeeeeeeEEeE"

// Carbon returns a feed that gives one public token's undated rate for each GET.
func Carbon() *Feed { return &Feed{answer: marketRate} }

type carbonRate struct {
	Data     map[string]json.Number `json:"data"`
	Provider string                 `json:"provider"`
}

func marketRate(r *http.Request, prices Prices, _ bool) (int, any) {
	query := r.URL.Query()
	for symbol, price := range prices {
		asset := manifest.MustAsset(symbol)
		address := asset.Address.Hex()
		if asset.IsNative() {
			address = carbonNative
		}
		if strings.EqualFold(query.Get("address"), address) && strings.EqualFold(query.Get("convert"), "USD") {
			return http.StatusOK, carbonRate{map[string]json.Number{"USD": json.Number(decimal(price))}, "sandbox"}
		}
	}
	return http.StatusBadRequest, refusal{"Unsupported token address"}
}
