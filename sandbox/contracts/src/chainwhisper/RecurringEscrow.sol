// SPDX-License-Identifier: MIT
pragma solidity 0.8.28;

import "./RecurringInventory.sol";

/// Standing two-sided quotes. Sides are named from the maker's position, and each is numbered
/// as the leg that its filler pays: base into the buy side, quote into the sell side.
contract RecurringEscrow is RecurringInventory {
    uint8 private constant BUY = 0;
    uint8 private constant SELL = 1;
    uint8 private constant PAUSED = 2;

    struct Terms {
        uint256 baseAmount;
        uint256 quoteAmount;
    }

    struct RecurringOrder {
        address maker;
        address taker;
        uint8 status;
        uint8 mode;
        Asset baseAsset;
        Asset quoteAsset;
        Terms buyTerms;
        Terms sellTerms;
        bool isPublic;
        bytes32 accessHash;
        uint64 createdAt;
        uint32 executionCount;
        uint256 publicBaseInventory;
        uint256 publicQuoteInventory;
    }

    struct OrderView {
        RecurringOrder order;
        bool buySideOpen;
        bool sellSideOpen;
        bool hasPrivateBaseInventory;
        bool hasPrivateQuoteInventory;
    }

    struct Summary {
        uint256 sequence;
        bool initialized;
        utUint256 baseInventory;
        utUint256 quoteInventory;
        uint256 privateFillReceiptTotal;
    }

    mapping(uint256 id => Terms[2]) private prices;
    mapping(uint256 id => uint32) private executions;
    mapping(uint256 id => bytes) private notes;

    event RecurringOrderOpened(
        uint256 indexed orderId,
        address indexed maker,
        address indexed taker,
        uint8 mode,
        bool isPublic,
        bool hasAccessHash,
        uint64 createdAt,
        uint256 feePaid
    );
    event RecurringOrderAssets(uint256 indexed orderId, Asset baseAsset, Asset quoteAsset);
    event RecurringOrderTerms(uint256 indexed orderId, Terms buyTerms, Terms sellTerms);
    event RecurringOrderInventoryFunded(
        uint256 indexed orderId,
        uint256 publicBaseInventory,
        uint256 publicQuoteInventory,
        bool hasPrivateBaseInventory,
        bool hasPrivateQuoteInventory
    );
    event RecurringRecoveryNoteStored(uint256 indexed orderId, address indexed maker, bytes encryptedPayload);
    event RecurringOrderEdited(
        uint256 indexed orderId,
        Terms buyTerms,
        Terms sellTerms,
        uint256 addedPublicBaseInventory,
        uint256 addedPublicQuoteInventory,
        bool addedPrivateBaseInventory,
        bool addedPrivateQuoteInventory,
        uint256 removedPublicBaseInventory,
        uint256 removedPublicQuoteInventory,
        bool removedPrivateBaseInventory,
        bool removedPrivateQuoteInventory
    );
    event RecurringOrderExecuted(
        uint256 indexed orderId,
        address indexed filler,
        uint8 side,
        uint32 executionIndex,
        uint256 publicBaseAmount,
        uint256 publicQuoteAmount
    );
    event RecurringOrderPaused(uint256 indexed orderId);
    event RecurringOrderResumed(uint256 indexed orderId);
    event RecurringOrderCancelled(uint256 indexed orderId);
    event PrivateRecurringFillReceipt(
        uint256 indexed orderId,
        address indexed recipient,
        address indexed filler,
        uint256 fillIndex,
        uint8 side,
        utUint256 baseAmount,
        utUint256 quoteAmount,
        utUint256 remainingBaseInventory,
        utUint256 remainingQuoteInventory
    );

    constructor(address firstOwner, address recipient, uint256 fee) Escrow(firstOwner, recipient, fee) {}

    function createRecurringOrder(
        Asset memory base,
        Asset memory quote,
        Terms memory buy,
        Terms memory sell,
        address taker,
        bool isPublic,
        bytes32 accessHash,
        uint256 baseInventory,
        uint256 quoteInventory
    ) public payable returns (uint256 id) {
        require(baseInventory != 0 || quoteInventory != 0, InsufficientInventory());
        id = _open(base, quote, taker, 0, isPublic, accessHash, feeAmount);
        _publish(id, buy, sell, baseInventory, quoteInventory);
    }

    function createRecurringOrderWithRecoveryNote(
        Asset memory base,
        Asset memory quote,
        Terms memory buy,
        Terms memory sell,
        address taker,
        bool isPublic,
        bytes32 accessHash,
        uint256 baseInventory,
        uint256 quoteInventory,
        bytes memory note
    ) external payable returns (uint256 id) {
        id = createRecurringOrder(base, quote, buy, sell, taker, isPublic, accessHash, baseInventory, quoteInventory);
        _storeNote(id, note);
    }

    function createPrivateRecurringOrder(
        Asset memory base,
        Asset memory quote,
        Terms memory buy,
        Terms memory sell,
        address taker,
        bool isPublic,
        bytes32 accessHash,
        uint256 baseInventory,
        uint256 quoteInventory,
        itUint256 calldata encryptedBase,
        itUint256 calldata encryptedQuote
    ) public payable returns (uint256 id) {
        require(base.assetType == PRIVATE_TOKEN || quote.assetType == PRIVATE_TOKEN, InvalidTerms());
        id = _open(base, quote, taker, 0, isPublic, accessHash, feeAmount);
        inventories[id].mode = base.assetType == quote.assetType ? 1 : 2;
        _publish(id, buy, sell, baseInventory, quoteInventory);
        _fundHidden(id, _amount(id, BASE, baseInventory, encryptedBase), _amount(id, QUOTE, quoteInventory, encryptedQuote));
    }

    function createPrivateRecurringOrderWithRecoveryNote(
        Asset memory base,
        Asset memory quote,
        Terms memory buy,
        Terms memory sell,
        address taker,
        bool isPublic,
        bytes32 accessHash,
        uint256 baseInventory,
        uint256 quoteInventory,
        itUint256 calldata encryptedBase,
        itUint256 calldata encryptedQuote,
        bytes memory note
    ) external payable returns (uint256 id) {
        id = createPrivateRecurringOrder(
            base, quote, buy, sell, taker, isPublic, accessHash, baseInventory, quoteInventory, encryptedBase, encryptedQuote
        );
        _storeNote(id, note);
    }

    function editOrder(
        uint256 id,
        Terms memory buy,
        Terms memory sell,
        uint256 addBase,
        uint256 addQuote,
        itUint256 calldata encryptedAddBase,
        itUint256 calldata encryptedAddQuote,
        uint256 removeBase,
        uint256 removeQuote,
        itUint256 calldata encryptedRemoveBase,
        itUint256 calldata encryptedRemoveQuote
    ) external payable {
        require(_ownStatus(id) != CANCELLED, InvalidState());
        _collect(0, _nativePart(id, addBase, addQuote));
        _setPrices(id, buy, sell);
        _adjust(id, BASE, addBase, encryptedAddBase, removeBase, encryptedRemoveBase);
        _adjust(id, QUOTE, addQuote, encryptedAddQuote, removeQuote, encryptedRemoveQuote);
        _announceEdit(id, [addBase, addQuote], [removeBase, removeQuote]);
    }

    function fillBuySideWithSecret(uint256 id, uint256 baseIn, uint256 minOut, bytes32 secret)
        external
        payable
        returns (uint256)
    {
        return _fillVisible(id, BUY, baseIn, minOut, secret);
    }

    function fillSellSideWithSecret(uint256 id, uint256 quoteIn, uint256 minOut, bytes32 secret)
        external
        payable
        returns (uint256)
    {
        return _fillVisible(id, SELL, quoteIn, minOut, secret);
    }

    function fillPrivateBuySideWithSecret(
        uint256 id,
        uint256 publicBaseIn,
        itUint256 calldata privateBaseIn,
        uint256 minPublicOut,
        bytes32 secret
    ) external payable returns (bool) {
        _requireSide(id, BUY, true, publicBaseIn, secret);
        return _fillHidden(id, BUY, publicBaseIn, _amount(id, BASE, publicBaseIn, privateBaseIn), minPublicOut);
    }

    function fillPrivateSellSideWithSecret(
        uint256 id,
        uint256 publicQuoteIn,
        itUint256 calldata privateQuoteIn,
        uint256 minPublicOut,
        bytes32 secret
    ) external payable returns (bool) {
        _requireSide(id, SELL, true, publicQuoteIn, secret);
        return _fillHidden(id, SELL, publicQuoteIn, _amount(id, QUOTE, publicQuoteIn, privateQuoteIn), minPublicOut);
    }

    function pauseOrder(uint256 id) external {
        require(_ownStatus(id) == OPEN, InvalidState());
        _setStatus(id, PAUSED);
        emit RecurringOrderPaused(id);
    }

    function resumeOrder(uint256 id) external {
        require(_ownStatus(id) == PAUSED, InvalidState());
        _setStatus(id, OPEN);
        emit RecurringOrderResumed(id);
    }

    function cancelOrder(uint256 id) external {
        require(_ownStatus(id) != CANCELLED, InvalidState());
        _setStatus(id, CANCELLED);
        emit RecurringOrderCancelled(id);
        _settle(id);
    }

    function settleInventory(uint256 id) external {
        require(_ownStatus(id) == CANCELLED, InvalidState());
        _settle(id);
    }

    /// A hidden leg counts as stocked until the order is cancelled, so that the view gives nothing away.
    function getOrderView(uint256 id) external view returns (OrderView memory result) {
        Order storage o = _existing(id);
        Inventory storage held = inventories[id];
        result.order = RecurringOrder(
            o.maker,
            o.taker,
            o.status,
            held.mode,
            o.assets[BASE],
            o.assets[QUOTE],
            prices[id][BUY],
            prices[id][SELL],
            o.isPublic,
            o.accessHash,
            o.createdAt,
            executions[id],
            held.plain[BASE],
            held.plain[QUOTE]
        );
        result.hasPrivateBaseInventory = o.status != CANCELLED && _isHidden(id, BASE);
        result.hasPrivateQuoteInventory = o.status != CANCELLED && _isHidden(id, QUOTE);
        result.buySideOpen = o.status == OPEN && (result.hasPrivateQuoteInventory || held.plain[QUOTE] != 0);
        result.sellSideOpen = o.status == OPEN && (result.hasPrivateBaseInventory || held.plain[BASE] != 0);
    }

    function getRecurringRecoveryNote(uint256 id) external view returns (bytes memory) {
        _requireCaller(_existing(id).maker);
        return notes[id];
    }

    /// The total counts the whole order's hidden fills, whoever asks.
    function getRecurringAccountSummary(uint256 id, address account) external view returns (Summary memory) {
        Snapshot memory snapshot = getRecurringAccountSnapshot(id, account);
        uint256 total = inventories[id].mode == VISIBLE ? 0 : executions[id];
        return Summary(snapshot.sequence, snapshot.initialized, snapshot.baseInventory, snapshot.quoteInventory, total);
    }

    function nextOrderId() external view returns (uint256) {
        return lastId + 1;
    }

    function getOrderIdsForMaker(address maker, uint256 offset, uint256 limit)
        external
        view
        returns (uint256[] memory, uint256)
    {
        return _page(Index.Maker, keyOf(maker), offset, limit);
    }

    function getOrderIdsForTaker(address taker, uint256 offset, uint256 limit)
        external
        view
        returns (uint256[] memory, uint256)
    {
        return _page(Index.Taker, keyOf(taker), offset, limit);
    }

    function getOrderIdsForFiller(address filler, uint256 offset, uint256 limit)
        external
        view
        returns (uint256[] memory, uint256)
    {
        return _page(Index.Filler, keyOf(filler), offset, limit);
    }

    function getOpenPublicOrderIds(uint256 offset, uint256 limit) external view returns (uint256[] memory, uint256) {
        return _page(Index.Open, 0, offset, limit);
    }

    function getOpenPublicOrderIdsByPair(bytes32 pairKey, uint256 offset, uint256 limit)
        external
        view
        returns (uint256[] memory, uint256)
    {
        return _page(Index.Pair, pairKey, offset, limit);
    }

    function _privacy(uint256 id) internal view override returns (uint8, bool, bool) {
        bool hidden = inventories[id].mode != VISIBLE;
        return (4, hidden, hidden);
    }

    /// Starts a change that only the maker may make.
    function _ownStatus(uint256 id) private returns (uint8) {
        _requireCaller(_existing(id).maker);
        return _touch(id).status;
    }

    /// A buy price above the sell price is accepted, although anyone can then drain the order.
    function _setPrices(uint256 id, Terms memory buy, Terms memory sell) private {
        require(buy.baseAmount != 0 && buy.quoteAmount != 0, InvalidTerms());
        require(sell.baseAmount != 0 && sell.quoteAmount != 0, InvalidTerms());
        prices[id][BUY] = buy;
        prices[id][SELL] = sell;
    }

    /// Sets a new order's prices, takes its fee and public inventory, and announces it.
    function _publish(uint256 id, Terms memory buy, Terms memory sell, uint256 base, uint256 quote) private {
        _setPrices(id, buy, sell);
        _collect(feeAmount, _nativePart(id, base, quote));
        _takeIn(id, BASE, base);
        _takeIn(id, QUOTE, quote);

        Order storage o = orders[id];
        uint8 mode = inventories[id].mode;
        emit RecurringOrderOpened(id, msg.sender, o.taker, mode, o.isPublic, o.accessHash != 0, o.createdAt, o.feePaid);
        emit RecurringOrderAssets(id, o.assets[BASE], o.assets[QUOTE]);
        emit RecurringOrderTerms(id, buy, sell);
        emit RecurringOrderInventoryFunded(id, base, quote, _isHidden(id, BASE), _isHidden(id, QUOTE));
    }

    function _fundHidden(uint256 id, gtUint256 base, gtUint256 quote) private {
        require(Hidden.isPositive(base.max(quote)), InsufficientInventory());
        if (_isHidden(id, BASE)) _takeInHidden(id, BASE, base);
        if (_isHidden(id, QUOTE)) _takeInHidden(id, QUOTE, quote);
        _announceSnapshot(id);
    }

    function _storeNote(uint256 id, bytes memory note) private {
        notes[id] = note;
        emit RecurringRecoveryNoteStored(id, msg.sender, note);
    }

    function _announceEdit(uint256 id, uint256[2] memory added, uint256[2] memory removed) private {
        bool hiddenBase = _isHidden(id, BASE);
        bool hiddenQuote = _isHidden(id, QUOTE);
        emit RecurringOrderEdited(
            id,
            prices[id][BUY],
            prices[id][SELL],
            added[BASE],
            added[QUOTE],
            hiddenBase,
            hiddenQuote,
            removed[BASE],
            removed[QUOTE],
            hiddenBase,
            hiddenQuote
        );
        _announceSnapshot(id);
    }

    function _requireSide(uint256 id, uint8 side, bool hidden, uint256 publicPayment, bytes32 secret) private {
        Order storage order = _fillable(id);
        if (hidden == (inventories[id].mode == VISIBLE)) Hidden.revertWith(0x8a8b5302);
        require(order.accessHash == 0 || order.accessHash == keccak256(abi.encode(secret)), AccessSecretRequired());
        _collect(0, Custody.native(order.assets[side], publicPayment));
    }

    /// Returns a side's price as the filler sees it: the maker gives `give` for every `take`.
    function _rate(uint256 id, uint8 side) private view returns (uint256 give, uint256 take) {
        Terms storage price = prices[id][side];
        return side == BUY ? (price.quoteAmount, price.baseAmount) : (price.baseAmount, price.quoteAmount);
    }

    function _fillVisible(uint256 id, uint8 side, uint256 payment, uint256 minOut, bytes32 secret)
        private
        returns (uint256 out)
    {
        _requireSide(id, side, false, payment, secret);
        (uint256 give, uint256 take) = _rate(id, side);
        out = payment * give / take;
        require(out != 0, InvalidFillAmount());
        require(out >= minOut, OutputBelowMinimum());
        _takeIn(id, side, payment);
        _payOut(id, side ^ 1, out);
        _execute(id, side, payment, out);
    }

    /// A private output is clipped to the stock, ignores the minimum, and does nothing when there is no stock.
    /// A public output is refused above the inventory or below the minimum.
    function _fillHidden(uint256 id, uint8 side, uint256 publicPayment, gtUint256 payment, uint256 minOut)
        private
        returns (bool)
    {
        if (!Hidden.isPositive(payment)) Hidden.revertWith(0x914e7cb8);
        (uint256 give, uint256 take) = _rate(id, side);
        uint256 outLeg = side ^ 1;
        gtUint256 out;
        uint256 publicOut;
        if (_isHidden(id, outLeg)) {
            (payment, out) = Hidden.clip(payment, Mpc.setPublic(give), Mpc.setPublic(take), _stock(id, outLeg));
            if (!Hidden.isPositive(out)) {
                Custody.pushNative(msg.sender, msg.value);
                return false;
            }
            _payOutHidden(id, outLeg, out);
        } else {
            out = Hidden.output(payment, Mpc.setPublic(give), Mpc.setPublic(take));
            require(out.ge(Mpc.setPublic(minOut)).decrypt(), OutputBelowMinimum());
            publicOut = out.decrypt();
            _payOut(id, outLeg, publicOut);
        }

        _execute(id, side, _charge(id, side, publicPayment, payment), publicOut);
        _writeReceipts(id, side, side == BUY ? [payment, out] : [out, payment]);
        return true;
    }

    /// Takes a hidden fill's payment and returns its public part. What was sent beyond it goes back.
    function _charge(uint256 id, uint256 leg, uint256 sent, gtUint256 charge) private returns (uint256 paid) {
        if (_isHidden(id, leg)) {
            _takeInHidden(id, leg, charge);
            return 0;
        }
        paid = charge.decrypt();
        _takeIn(id, leg, sent);
        _payOut(id, leg, sent - paid);
    }

    function _execute(uint256 id, uint8 side, uint256 paid, uint256 out) private {
        _recordFill(id);
        (uint256 base, uint256 quote) = side == BUY ? (paid, out) : (out, paid);
        emit RecurringOrderExecuted(id, msg.sender, side, ++executions[id], base, quote);
    }

    /// The filler's receipt does not tell what is left.
    function _writeReceipts(uint256 id, uint8 side, gtUint256[2] memory moved) private {
        utUint256[2] memory untold;
        _receipt(id, orders[id].maker, side, moved, inventories[id].hidden);
        _receipt(id, msg.sender, side, moved, untold);
        _announceSnapshot(id);
    }

    function _receipt(uint256 id, address to, uint8 side, gtUint256[2] memory moved, utUint256[2] memory left) private {
        utUint256 memory base = moved[BASE].offBoardCombined(to);
        utUint256 memory quote = moved[QUOTE].offBoardCombined(to);
        emit PrivateRecurringFillReceipt(id, to, msg.sender, executions[id], side, base, quote, left[BASE], left[QUOTE]);
    }
}
