package manifest

// The deployment on COTI Mainnet, as captured on 2026-07-27.

const (
	oracleAddress = "0x830c5112E677459648C1aa7Bc5Dd65A36d71Aa4D"
	capturedAt    = "2026-07-27T00:00:00.000Z"
)

var deployedContracts = []struct {
	key               Key
	address, codeHash string
	size              int
}{
	{Registry, "0x91e32EdFAb1e74DA07ea3012491a44D983aeBA46", "0xae15baa1cec72cc10e7e66887db7074c83e91412a7a835fd12503c5235f46d5b", 1241},
	{StandardEscrow, "0x7a232810f250a2C6e90895215aFf826116DFDb06", "0xecf06d3293e8b9997a430279dfbbd5f8851e5ac933e2ef1ed0edf4a11e81e892", 23051},
	{PrivateEscrow, "0xe211c032E4432FdeB9e48f06b69EB98583B2A231", "0xad34b4097ff02f8f72c9596c43a3f5fddc8ac939d6ef0911bd6e2433676c79bf", 23743},
	{DirectEscrow, "0x634c6dddda784c29d0435Cc54ca072Af0551914a", "0x82619fab3e36aeea5b025e0ea9dcd7d1e6ec63b442872033ca74912c726e463a", 22637},
	{RecurringEscrow, "0x7235B18b9CD59fB9853BC3BF3a0A65bc32162cd5", "0x3ebc1ca2d3bc2cb25af2aa8b0c5cb5e3997f3ece1287c786ad65d807efa0febd", 24514},
	{Reader, "0x77889B2f9F9fD812ad65AfF41048426fA1382660", "0xd7c523aad5b9b474c330c49e4c6e6cb9a75103ca131a15a4a72270f139ae87d0", 19691},
	{HistoryReader, "0x650666328A771d70881c189F3B2BB1F3fBfe0514", "0x69477a00f0a96d1d5171cdaca7608c590683397e743f9d47218a4e3d5dd1ccbf", 16347},
	{"privacyBridgeCoti", "0x44D864973392064304dD88E2BDef39fF1ab11b7b", "0x463eb643ec8835baac402d3942a679715fab7aceae290955c3745b3e86b4e0c8", 13647},
	{"privacyBridgeWeth", "0x7286c83300f0C7131b4006f3cf9F8e44BeB45c13", "0xd9ca5fab2200b12a4d5d21739cfe9a7ab2dacc751ffa831d8ce6cea74a3582fc", 14857},
	{"privacyBridgeWbtc", "0xc3B7EdEe4f1c0A0bA1AcD341e4982371eC869862", "0x5e8740497533ee6952e10029fd4af3f429a052c3398fd90ed11eba6ce5ea9064", 14857},
	{"privacyBridgeUsdt", "0x7685B473DAF1c6DeD815Ca64C6fa18Da2227440D", "0x8c0548ef822cb556c09b36f6726cd936973f27574d492cab2a4586981ecc0828", 14857},
	{"privacyBridgeUsdcE", "0x29334fC23ffa2c44AF1b372336C2296591Eadd86", "0x8c0548ef822cb556c09b36f6726cd936973f27574d492cab2a4586981ecc0828", 14857},
	{"privacyBridgeWada", "0xFa2126C07F517013c8d237cc465342da89B96f92", "0x8c0548ef822cb556c09b36f6726cd936973f27574d492cab2a4586981ecc0828", 14857},
	{"privacyBridgeGcoti", "0xD4e0d9AB16b48c68044cB6aeA3A089380d6D8cD4", "0xd9ca5fab2200b12a4d5d21739cfe9a7ab2dacc751ffa831d8ce6cea74a3582fc", 14857},
	{"privacyBridgeWisp", "0x3bCeA2eD4b31107eF877899416dC97213bdc2809", "0xb0d6df57abe9e6cc8dbbde71b555c2321cbd00c3793fbb3b6dd4be704a696b45", 9455},
	{Onboarding, "0x536A67f0cc46513E7d27a370ed1aF9FDcC7A5095", "0x10b300ac6fba3b03ab87fb4728ed1d7a033a1551c97abc81194aa4c889324718", 2230},
	{Messaging, "0xe461F448cB935a14585F6f1a30F5b4C73ffF8c05", "0xd31e5895bf5bd24048313c86b9433b8a2591fb44b2910680bd854145a84ab9d7", 10753},
	{"privateTokenPCoti", "0xD2F2692B83C3ecDF2EAa0f7c2632BBd46Ae1cC91", "0xa923dc5e0a8fa1cbab5d1d98716d72eba226c25cd537759aaf09c9f77076c75b", 16081},
	{"privateTokenPWeth", "0x4727FE8D8450CEBcB142331FAc034Cd8d311f0E5", "0xa923dc5e0a8fa1cbab5d1d98716d72eba226c25cd537759aaf09c9f77076c75b", 16081},
	{"privateTokenPWbtc", "0x65449561257ba5756631Aa0d34f07f6457a319be", "0x1f9d4db40ac2e5ac49b5aaa7364a93b1c7d242d1d17a3085c2f3e214ef8b6638", 16081},
	{"privateTokenPUsdt", "0x42107250C3D385ddfABE69ab6de163702040FeB0", "0xcff3fb4e2a341d3fde5b9aa25f39af6548e43700cd1de32ec61c11dd51e3f83d", 16081},
	{"privateTokenPUsdcE", "0x63C9a1D05471fc8d47C83968725Dcfdcb5410392", "0xcff3fb4e2a341d3fde5b9aa25f39af6548e43700cd1de32ec61c11dd51e3f83d", 16081},
	{"privateTokenPWada", "0x3a8b49aAC1dAD86aa45a75231FbeC5bEb810e416", "0xcff3fb4e2a341d3fde5b9aa25f39af6548e43700cd1de32ec61c11dd51e3f83d", 16081},
	{"privateTokenPGcoti", "0x394b3c4328160f000763Ca391D07F902926EDaAc", "0xa923dc5e0a8fa1cbab5d1d98716d72eba226c25cd537759aaf09c9f77076c75b", 16081},
	{"privateTokenPWisp", "0x682e3142e62a7aDe2a0CA5bdC87b205CaDe4B17a", "0x239e4cbb7bec396a8de567dd91a63e1896b9a4f1bfd1fa35fdc0f5a629d5af19", 15206},
	{"privateTokenPPengo", "0xEfe07CBD73538B2f7B3Dd8Cbc3A435fd4eE16213", "0xfc820a1c44394ef1b2b640051dfb7a8d3ddf0e93d5678e3eb0bd3d9b4d9f4694", 6272},
	{"privateTokenHotdog", "0x5085Ea0611A9C49316972C57390ca25C9CF236AB", "0x44579322bb435fc9848f47f043bc677c2a8c31c5aaa483049388e36113ce1d49", 16165},
}

// recordedSelectors were read from the deployed code. The code hash covers them, so
// they are compared with our ABIs in a test and not scanned for at run time.
var recordedSelectors = map[Key]string{
	Registry:            "0xc3a2a93a",
	StandardEscrow:      "0x41ee5bda 0x5a9974fc 0xb7e7659d 0x878610c5 0x41d3e839 0x09ec6cc7 0xe0834c72 0xa680a293 0x8d561815 0xc78d9cbc 0x093c1468 0xcae9fdc4",
	PrivateEscrow:       "0xc046ea5d 0x39502758 0xbecac0e2 0x359d1061 0x46d212a4 0x93c30b36 0x09ec6cc7 0xe0834c72 0xa680a293 0xc78d9cbc",
	DirectEscrow:        "0x74d8da0e 0x61d393f1 0x08c084c6 0x05907ed0 0x3c565595 0x12923fba 0x543fe0a9 0x2bd027d4 0x09ec6cc7 0xe0834c72 0xa680a293",
	RecurringEscrow:     "0xf02f02f3 0x5526d468 0x3f857431 0xf3f05fef 0x2a275930 0x451903f0 0xb916c07a 0xe07ad3b3 0x25c2920e 0xa81c643e 0x1a0ef727 0x514fcac7 0xca9ad1f2",
	"privacyBridgeCoti": "0xe2bbb158 0xa41fe49f",
}

var deployedAssets = []struct {
	symbol        string
	kind          Kind
	decimals      int
	address, twin string
	key           Key
}{
	{"COTI", Native, 18, "", "", ""},
	{"WISP", ERC20, 6, "0xb70c55bd0823436F44877DC6A9f46E0C55f2C3A8", "", ""},
	{"gCOTI", ERC20, 18, "0x7637C7838EC4Ec6b85080F28A678F8E234bB83D1", "", ""},
	{"Pengo", ERC20, 18, "0x659AD6d1F7353Df13Dec552cc05c9c15AfdD04e8", "", ""},
	{"WBBT", ERC20, 18, "0x256353f5B4b515f488876dD1CAc2300c6C6f98B7", "", ""},
	{"WBTC", ERC20, 8, "0x8C39B1fD0e6260fdf20652Fc436d25026832bfEA", "", ""},
	{"USDC.e", ERC20, 6, "0xf1Feebc4376c68B7003450ae66343Ae59AB37D3C", "", ""},
	{"USDT", ERC20, 6, "0xfA6f73446b17A97a56e464256DA54AD43c2Cbc3E", "", ""},
	{"wADA", ERC20, 6, "0xe757Ca19d2c237AA52eBb1d2E8E4368eeA3eb331", "", ""},
	{"NIGHT", ERC20, 6, "0xFc075Bd3e22d337C19b7Ca25635282ad8e24941a", "", ""},
	{"WETH", ERC20, 18, "0x639aCc80569c5FC83c6FBf2319A6Cc38bBfe26d1", "", ""},
	{"p.COTI", PrivateERC20, 18, "0xD2F2692B83C3ecDF2EAa0f7c2632BBd46Ae1cC91", "COTI", "privateTokenPCoti"},
	{"p.WETH", PrivateERC20, 18, "0x4727FE8D8450CEBcB142331FAc034Cd8d311f0E5", "WETH", "privateTokenPWeth"},
	{"p.WBTC", PrivateERC20, 8, "0x65449561257ba5756631Aa0d34f07f6457a319be", "WBTC", "privateTokenPWbtc"},
	{"p.USDT", PrivateERC20, 6, "0x42107250C3D385ddfABE69ab6de163702040FeB0", "USDT", "privateTokenPUsdt"},
	{"p.USDC.e", PrivateERC20, 6, "0x63C9a1D05471fc8d47C83968725Dcfdcb5410392", "USDC.e", "privateTokenPUsdcE"},
	{"p.wADA", PrivateERC20, 6, "0x3a8b49aAC1dAD86aa45a75231FbeC5bEb810e416", "wADA", "privateTokenPWada"},
	{"p.gCOTI", PrivateERC20, 18, "0x394b3c4328160f000763Ca391D07F902926EDaAc", "gCOTI", "privateTokenPGcoti"},
	{"p.WISP", PrivateERC20, 6, "0x682e3142e62a7aDe2a0CA5bdC87b205CaDe4B17a", "WISP", "privateTokenPWisp"},
	{"p.PENGO", PrivateERC20, 6, "0xEfe07CBD73538B2f7B3Dd8Cbc3A435fd4eE16213", "Pengo", "privateTokenPPengo"},
	{"HOTDOG", PrivateERC20, 18, "0x5085Ea0611A9C49316972C57390ca25C9CF236AB", "", "privateTokenHotdog"},
}

var deployedBridges = []struct {
	pair, public, private string
	kind                  BridgeKind
	key                   Key
	oracleSymbol          string
}{
	{"coti", "COTI", "p.COTI", NativeBridge, "privacyBridgeCoti", "COTI"},
	{"weth", "WETH", "p.WETH", TokenBridge, "privacyBridgeWeth", "ETH"},
	{"wbtc", "WBTC", "p.WBTC", TokenBridge, "privacyBridgeWbtc", "WBTC"},
	{"usdt", "USDT", "p.USDT", TokenBridge, "privacyBridgeUsdt", "USDT"},
	{"usdc-e", "USDC.e", "p.USDC.e", TokenBridge, "privacyBridgeUsdcE", "USDC"},
	{"wada", "wADA", "p.wADA", TokenBridge, "privacyBridgeWada", "ADA"},
	{"gcoti", "gCOTI", "p.gCOTI", TokenBridge, "privacyBridgeGcoti", "GCOTI"},
	{"wisp", "WISP", "p.WISP", WispBridge, "privacyBridgeWisp", ""},
}
