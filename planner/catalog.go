package planner

import (
	"context"

	"chainwhisper/runtime/order"
)

type catalog struct {
	Version    string         `json:"version"`
	OrderTypes []catalogEntry `json:"orderTypes"`
}

type catalogEntry struct {
	ID        order.Type   `json:"id"`
	Label     string       `json:"label"`
	Cadence   string       `json:"cadence"`
	Access    order.Access `json:"access"`
	Terms     string       `json:"terms"`
	Liquidity string       `json:"liquidity"`
	FillStyle string       `json:"fillStyle"`
	Supported bool         `json:"supported"`
}

func orderTypes(context.Context, struct{}) (catalog, error) {
	const (
		publicLegs = "native and ERC-20 amounts show on chain; private-token amounts do not"
		clipped    = "partial fills, clipped to what is left"
		standing   = "two-sided; each side's proceeds fund the other"
	)
	// In the order of order.Types.
	entries := []catalogEntry{
		{Label: "Public order", Terms: "public", Liquidity: "visible", FillStyle: "partial fills, under the maker's fill policy"},
		{Label: "Order for whoever holds its link", Terms: "encrypted", Liquidity: publicLegs, FillStyle: "all or nothing"},
		{Label: "Order for one recipient", Terms: "encrypted", Liquidity: publicLegs, FillStyle: "all or nothing"},
		{Label: "Public order of hidden size", Terms: "public price", Liquidity: "hidden", FillStyle: clipped},
		{Label: "Hidden order for whoever holds its link", Terms: "encrypted", Liquidity: "hidden", FillStyle: clipped},
		{Label: "Hidden order for one recipient", Terms: "public price", Liquidity: "hidden", FillStyle: clipped},
		{Label: "Standing buy and sell quote", Terms: "public prices", Liquidity: "visible", FillStyle: standing},
		{Label: "Standing quote with hidden inventory", Terms: "public prices", Liquidity: "hidden for private tokens only", FillStyle: standing},
	}
	for i := range entries {
		d := order.Describe(order.Types[i], nil, nil, order.Primary)
		entries[i].ID, entries[i].Cadence, entries[i].Access, entries[i].Supported = d.ID, d.Cadence, d.Access, true
	}
	return catalog{"OrderTypeCatalogV1", entries}, nil
}
