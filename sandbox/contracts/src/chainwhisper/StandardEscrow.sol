// SPDX-License-Identifier: MIT
pragma solidity 0.8.28;

import "./Counters.sol";
import "./DeskEscrow.sol";

struct FillPolicy {
    bool partialFillsAllowed;
    uint16 minPartialFillBps;
    uint256 minRequestAmount;
    uint256 maxRequestAmountPerWallet;
    bool oneFillPerWallet;
}

struct StandardMetadata {
    bool isPublic;
    bytes32 accessHash;
    uint256 parentTradeId;
    uint256 feePaid;
}

struct StandardView {
    Trade trade;
    StandardMetadata metadata;
    FillState fillState;
    FillPolicy fillPolicy;
    uint8 effectiveStatus;
    uint256 replacementTradeId;
    uint256 replacesTradeId;
    uint256 rootTradeId;
}

/// One-off orders with public amounts and partial fills.
contract StandardEscrow is DeskEscrow, Counters {
    struct Amounts {
        uint128 offer;
        uint128 request;
    }

    uint16 public constant defaultMinPartialFillBps = 100;

    bool public chargeFeeOnEdit;
    mapping(uint256 id => Amounts) private totals;
    mapping(uint256 id => Amounts) private filled;
    mapping(uint256 id => mapping(address filler => Amounts)) private filledBy;
    mapping(uint256 id => FillPolicy) private policies;

    event TradeOpened(
        uint256 indexed tradeId,
        address indexed maker,
        address indexed taker,
        bool isPublic,
        bytes32 accessHash,
        uint256 parentTradeId,
        uint64 createdAt,
        uint64 expiresAt,
        uint256 feePaid
    );
    event TradePartiallyFilled(
        uint256 indexed tradeId,
        address indexed filler,
        uint256 requestAmountIn,
        uint256 offerAmountOut,
        uint256 remainingOfferAmount,
        uint256 remainingRequestAmount
    );
    event TradeRefreshed(uint256 indexed tradeId, address indexed maker, uint256 blockNumber);
    event TradeReplaced(uint256 indexed originalTradeId, uint256 indexed replacementTradeId, uint256 indexed rootTradeId);

    constructor(address firstOwner, address recipient, uint256 fee) Escrow(firstOwner, recipient, fee) {}

    function setChargeFeeOnEdit(bool charge) external onlyOwner {
        chargeFeeOnEdit = charge;
    }

    function createTrade(AssetAmount calldata offer, AssetAmount calldata request, address taker, uint64 expiresAt)
        external
        payable
        returns (uint256)
    {
        return createTradeWithPolicy(offer, request, taker, expiresAt, false, 0, 0, _defaultPolicy());
    }

    function createTradeAdvanced(
        AssetAmount calldata offer,
        AssetAmount calldata request,
        address taker,
        uint64 expiresAt,
        bool isPublic,
        bytes32 accessHash,
        uint256 parent
    ) external payable returns (uint256) {
        return createTradeWithPolicy(offer, request, taker, expiresAt, isPublic, accessHash, parent, _defaultPolicy());
    }

    /// With a parent, the order is a legacy counter.
    function createTradeWithPolicy(
        AssetAmount calldata offer,
        AssetAmount calldata request,
        address taker,
        uint64 expiresAt,
        bool isPublic,
        bytes32 accessHash,
        uint256 parent,
        FillPolicy memory policy
    ) public payable returns (uint256 id) {
        require(parent == 0 || _counterable(parent) == taker, InvalidAddress());
        _deposit(offer, feeAmount);
        id = _open(assetOf(offer), assetOf(request), taker, expiresAt, isPublic, accessHash, feeAmount);
        _setTerms(id, offer.amount, request.amount, policy, parent);
        if (parent != 0) _registerCounter(id, address(0), parent);
    }

    function counterTradeAndCloseCounteredTrade(
        uint256 countered,
        AssetAmount calldata offer,
        AssetAmount calldata request,
        uint64 expiresAt
    ) external payable returns (uint256 id) {
        address taker = _declineCountered(countered);
        _deposit(offer, feeAmount);
        id = _open(assetOf(offer), assetOf(request), taker, expiresAt, false, 0, feeAmount);
        _setTerms(id, offer.amount, request.amount, _defaultPolicy(), counterParentTradeId[countered]);
        _registerReply(id, countered);
    }

    function editTrade(
        uint256 original,
        AssetAmount calldata offer,
        AssetAmount calldata request,
        address taker,
        uint64 expiresAt,
        bool isPublic,
        bytes32 accessHash
    ) external payable returns (uint256) {
        return editTradeWithPolicy(original, offer, request, taker, expiresAt, isPublic, accessHash, _defaultPolicy());
    }

    /// Collects the whole new offer before it refunds the old one.
    function editTradeWithPolicy(
        uint256 original,
        AssetAmount calldata offer,
        AssetAmount calldata request,
        address taker,
        uint64 expiresAt,
        bool isPublic,
        bytes32 accessHash,
        FillPolicy memory policy
    ) public payable returns (uint256 id) {
        uint256 fee = chargeFeeOnEdit ? feeAmount : 0;
        _deposit(offer, fee);
        _replace(original);
        id = _open(assetOf(offer), assetOf(request), taker, expiresAt, isPublic, accessHash, fee);
        _setTerms(id, offer.amount, request.amount, policy, original);
        emit TradeReplaced(original, id, _root(id));
    }

    function fillTrade(uint256 id, uint256 payment, uint256 minOut) public payable returns (uint256 out) {
        Order storage order = _fillable(id);
        require(order.accessHash == 0, AccessSecretRequired());
        (, uint256 quoted, bool isFinal, uint256 offerLeft, uint256 requestLeft) = quoteFill(id, payment);
        out = quoted;
        require(out >= minOut, OutputBelowMinimum());
        _requirePolicy(id, payment, isFinal);
        _collect(0, Custody.native(order.assets[REQUEST], payment));

        _recordFill(id);
        _add(filled[id], out, payment);
        _add(filledBy[id][msg.sender], out, payment);
        emit TradePartiallyFilled(id, msg.sender, payment, out, offerLeft, requestLeft);
        if (isFinal) _accept(id);

        Custody.pull(order.assets[REQUEST], order.maker, payment);
        Custody.push(order.assets[OFFER], msg.sender, out);
    }

    function acceptTrade(uint256 id) public payable {
        fillTrade(id, _remaining(id).request, 0);
    }

    function acceptCounterTradeAndCloseParent(uint256 id) external payable {
        acceptTrade(id);
        _closeFamily(id);
    }

    /// Emits no event, so a client that follows logs alone misses it.
    function extendTradeExpiry(uint256 id, uint64 nextExpiresAt) external {
        _refresh(id);
        Order storage order = orders[id];
        require(order.expiresAt != 0 && nextExpiresAt > order.expiresAt, InvalidTerms());
        order.expiresAt = nextExpiresAt;
    }

    function refreshTrade(uint256 id) external {
        _refresh(id);
        emit TradeRefreshed(id, msg.sender, block.number);
    }

    function quoteFill(uint256 id, uint256 payment)
        public
        view
        returns (uint256 paid, uint256 out, bool isFinal, uint256 offerLeft, uint256 requestLeft)
    {
        _live(id);
        Amounts memory left = _remaining(id);
        require(payment <= left.request, InvalidFillAmount());
        out = payment * left.offer / left.request;
        require(out != 0, InvalidFillAmount());
        return (payment, out, payment == left.request, left.offer - out, left.request - payment);
    }

    function getTradeView(uint256 id) external view returns (StandardView memory result) {
        Order storage order = orders[id];
        result.trade = _trade(id, totals[id].offer, totals[id].request);
        result.metadata = StandardMetadata(order.isPublic, order.accessHash, _shownParent(id), order.feePaid);
        Amounts memory left;
        if (order.status == OPEN) left = _remaining(id);
        result.fillState = FillState(left.offer, left.request, filled[id].offer, filled[id].request);
        result.fillPolicy = policies[id];
        result.effectiveStatus = _effectiveStatus(order);
        result.replacementTradeId = replacementTradeId[id];
        result.replacesTradeId = replacesTradeId[id];
        result.rootTradeId = _root(id);
    }

    function getTradeFillForAccount(uint256 id, address account) external view returns (uint256, uint256) {
        Amounts storage own = filledBy[id][account];
        return (own.offer, own.request);
    }

    function getCounterTradeIds(uint256 parent, uint256 offset, uint256 limit)
        external
        view
        returns (uint256[] memory, uint256)
    {
        return _page(Index.Counter, _family(address(0), parent), offset, limit);
    }

    function getOpenPublicTradeIdsByPair(bytes32 pairKey, uint256 offset, uint256 limit)
        external
        view
        returns (uint256[] memory, uint256)
    {
        return _page(Index.Pair, pairKey, offset, limit);
    }

    function _refund(uint256 id) internal override {
        Custody.push(orders[id].assets[OFFER], orders[id].maker, _remaining(id).offer);
    }

    function _privacy(uint256) internal pure override returns (uint8, bool, bool) {
        return (1, false, false);
    }

    function _deposit(AssetAmount calldata offer, uint256 fee) private {
        Asset memory asset = assetOf(offer);
        _collect(fee, Custody.native(asset, offer.amount));
        Custody.pull(asset, address(this), offer.amount);
    }

    function _setTerms(uint256 id, uint256 offer, uint256 request, FillPolicy memory policy, uint256 parent) private {
        require(offer != 0 && request != 0 && offer | request <= type(uint128).max, InvalidTerms());
        require(policy.minPartialFillBps <= 5000, InvalidTerms());
        totals[id] = Amounts(uint128(offer), uint128(request));
        policies[id] = policy;
        Order storage o = orders[id];
        emit TradeOpened(id, msg.sender, o.taker, o.isPublic, o.accessHash, parent, o.createdAt, o.expiresAt, o.feePaid);
    }

    function _requirePolicy(uint256 id, uint256 payment, bool isFinal) private view {
        FillPolicy storage policy = policies[id];
        if (!isFinal) {
            require(policy.partialFillsAllowed && counterParentTradeId[id] == 0, InvalidFillAmount());
            uint256 share = uint256(totals[id].request) * policy.minPartialFillBps / 10_000;
            require(payment >= policy.minRequestAmount && payment >= share, InvalidFillAmount());
        }
        uint256 paidBefore = filledBy[id][msg.sender].request;
        uint256 cap = policy.maxRequestAmountPerWallet;
        require(cap == 0 || paidBefore + payment <= cap, InvalidFillAmount());
        require(!policy.oneFillPerWallet || paidBefore == 0, InvalidFillAmount());
    }

    function _remaining(uint256 id) private view returns (Amounts memory) {
        return Amounts(totals[id].offer - filled[id].offer, totals[id].request - filled[id].request);
    }

    function _add(Amounts storage sum, uint256 offer, uint256 request) private {
        sum.offer += uint128(offer);
        sum.request += uint128(request);
    }

    function _defaultPolicy() private pure returns (FillPolicy memory) {
        return FillPolicy(true, defaultMinPartialFillBps, 0, 0, false);
    }
}
