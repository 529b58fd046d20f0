// SPDX-License-Identifier: MIT
pragma solidity 0.8.28;

import "./DeskEscrow.sol";
import "./Hidden.sol";

/// One-off orders that offer a hidden quantity of a private token at a fixed price.
contract PrivateEscrow is DeskEscrow {
    struct Metadata {
        bool isPublic;
        bytes32 accessHash;
        uint256 feePaid;
        bytes32 termsHash;
        uint8 mode;
        bool hasMakerRecoveryNote;
    }

    struct TradeView {
        Trade trade;
        Metadata metadata;
        FillState fillState;
        uint8 effectiveStatus;
        uint256 replacementTradeId;
        uint256 replacesTradeId;
    }

    struct Snapshot {
        uint256 sequence;
        bool initialized;
        utUint256 remainingOfferAmount;
    }

    struct Summary {
        uint256 sequence;
        bool initialized;
        utUint256 remainingOfferAmount;
        uint256 fillReceiptTotal;
    }

    struct Terms {
        // The price as shown, which is zero on an unlisted order.
        uint256[2] publicPrice;
        ctUint256[2] price;
        ctUint256 secret;
        bytes32 termsHash;
        bytes note;
        bytes payload;
        // The maker's snapshot is also the escrow's record of the stock.
        Snapshot stock;
        uint256 fills;
    }

    mapping(uint256 id => Terms) private terms;

    event PrivateOrderOpened(
        uint256 indexed tradeId,
        address indexed maker,
        address indexed taker,
        uint8 mode,
        bool isPublic,
        bool hasAccessHash,
        uint64 createdAt,
        uint64 expiresAt,
        bytes32 termsHash,
        uint256 feePaid
    );
    event PrivateOrderAssets(uint256 indexed tradeId, AssetAmount offerAsset, AssetAmount requestAsset);
    event MakerRecoveryNoteStored(uint256 indexed tradeId, address indexed maker, bytes encryptedPayload);
    event PrivateOrderFilled(
        uint256 indexed tradeId, address indexed filler, bool fullyFilled, uint256 publicRequestAmountIn
    );
    event PrivateOrderFillReceipt(
        uint256 indexed tradeId,
        address indexed recipient,
        address indexed filler,
        uint256 fillIndex,
        utUint256 offerAmount,
        utUint256 requestAmount,
        utUint256 remainingOfferAmount
    );
    event PrivateOrderAccountSnapshotUpdated(
        uint256 indexed tradeId, address indexed recipient, uint256 sequence, utUint256 remainingOfferAmount
    );
    event PrivateOrderRefreshed(uint256 indexed tradeId, address indexed maker, uint256 blockNumber);
    event TradeReplaced(uint256 indexed originalTradeId, uint256 indexed replacementTradeId);

    constructor(address firstOwner, address recipient, uint256 fee) Escrow(firstOwner, recipient, fee) {}

    function createPrivateOrderWithRecoveryNote(
        AssetAmount calldata offer,
        AssetAmount calldata request,
        address taker,
        uint64 expiresAt,
        bool isPublic,
        bytes32 accessHash,
        bytes32 termsHash,
        itUint256 calldata hiddenOfferAmount,
        itUint256 calldata encryptedOfferAmount,
        itUint256 calldata encryptedRequestAmount,
        bytes memory note,
        itUint256 calldata secret,
        bytes memory payload
    ) external payable returns (uint256 id) {
        gtUint256 stock = _deposit(offer, hiddenOfferAmount);
        id = _open(assetOf(offer), assetOf(request), taker, expiresAt, isPublic, accessHash, feeAmount);
        _setPrice(id, offer.amount, request.amount, encryptedOfferAmount, encryptedRequestAmount, secret);
        _publish(id, stock, termsHash, note, payload);
    }

    function cancelAndReplacePrivateOrderWithRecoveryNote(
        uint256 original,
        AssetAmount calldata offer,
        AssetAmount calldata request,
        address taker,
        uint64 expiresAt,
        bool isPublic,
        bytes32 accessHash,
        bytes32 termsHash,
        itUint256 calldata hiddenOfferAmount,
        itUint256 calldata encryptedOfferAmount,
        itUint256 calldata encryptedRequestAmount,
        bytes memory note,
        itUint256 calldata secret,
        bytes memory payload
    ) external payable returns (uint256 id) {
        gtUint256 stock = _deposit(offer, hiddenOfferAmount);
        _replace(original);
        id = _open(assetOf(offer), assetOf(request), taker, expiresAt, isPublic, accessHash, feeAmount);
        _setPrice(id, offer.amount, request.amount, encryptedOfferAmount, encryptedRequestAmount, secret);
        _publish(id, stock, termsHash, note, payload);
        emit TradeReplaced(original, id);
    }

    function fillPrivateOrder(uint256 id, itUint256 calldata maxPayment) external returns (bool) {
        require(_fillable(id).accessHash == 0, AccessSecretRequired());
        return _fillPrivate(id, maxPayment);
    }

    function fillPrivateOrderWithEncryptedAccess(uint256 id, itUint256 calldata maxPayment, itUint256 calldata secret)
        external
        returns (bool)
    {
        _requireAccess(id, secret);
        return _fillPrivate(id, maxPayment);
    }

    function fillHybridPrivateOrder(uint256 id, uint256 maxPayment) external payable returns (bool) {
        require(_fillable(id).accessHash == 0, AccessSecretRequired());
        return _fillHybrid(id, maxPayment);
    }

    function fillHybridPrivateOrderWithEncryptedAccess(uint256 id, uint256 maxPayment, itUint256 calldata secret)
        external
        payable
        returns (bool)
    {
        _requireAccess(id, secret);
        return _fillHybrid(id, maxPayment);
    }

    function refreshTrade(uint256 id) external {
        _refresh(id);
        emit PrivateOrderRefreshed(id, msg.sender, block.number);
    }

    function offboardRemainingPrivateOrderForMaker(uint256 id) external returns (utUint256 memory) {
        _requireCaller(_existing(id).maker);
        return _setStock(id, _stock(id));
    }

    function getTradeView(uint256 id) public view returns (TradeView memory result) {
        result.trade = getTrade(id);
        result.metadata = getTradeMetadata(id);
        result.effectiveStatus = _effectiveStatus(orders[id]);
        result.replacementTradeId = replacementTradeId[id];
        result.replacesTradeId = replacesTradeId[id];
    }

    function getTradeViews(uint256[] calldata ids) external view returns (TradeView[] memory views) {
        require(ids.length <= MAX_PAGE, InvalidTerms());
        views = new TradeView[](ids.length);
        for (uint256 i; i < ids.length; i++) {
            views[i] = getTradeView(ids[i]);
        }
    }

    function getTrade(uint256 id) public view returns (Trade memory) {
        return _trade(id, terms[id].publicPrice[OFFER], terms[id].publicPrice[REQUEST]);
    }

    function getTradeMetadata(uint256 id) public view returns (Metadata memory) {
        Order storage order = _existing(id);
        bool hasNote = terms[id].note.length != 0;
        return Metadata(order.isPublic, order.accessHash, order.feePaid, terms[id].termsHash, _mode(order), hasNote);
    }

    /// Always zero: progress is in the encrypted receipts.
    function getTradeFillState(uint256) external pure returns (FillState memory none) {}

    function getMakerRecoveryNote(uint256 id) external view returns (bytes memory) {
        _requireCaller(_existing(id).maker);
        return terms[id].note;
    }

    function getPrivateLinkTermsPayload(uint256 id) external view returns (bytes memory) {
        return terms[id].payload;
    }

    /// Only the maker has a snapshot.
    function getPrivateOrderAccountSnapshot(uint256 id, address account) public view returns (Snapshot memory snapshot) {
        _requireCaller(account);
        if (_existing(id).maker == account) snapshot = terms[id].stock;
    }

    /// The total counts the whole order's fills, whoever asks.
    function getPrivateOrderAccountSummary(uint256 id, address account) external view returns (Summary memory) {
        Snapshot memory snapshot = getPrivateOrderAccountSnapshot(id, account);
        return Summary(snapshot.sequence, snapshot.initialized, snapshot.remainingOfferAmount, terms[id].fills);
    }

    function openPublicTradeCount() external view returns (uint256) {
        return _ids(Index.Open, 0).length;
    }

    function _refund(uint256 id) internal override {
        gtUint256 stock = _stock(id);
        _setStock(id, Mpc.setPublic(0));
        Custody.pushHidden(orders[id].assets[OFFER].token, orders[id].maker, stock);
    }

    function _privacy(uint256) internal pure override returns (uint8, bool, bool) {
        return (2, true, true);
    }

    function _deposit(AssetAmount calldata offer, itUint256 calldata amount) private returns (gtUint256 stock) {
        require(offer.assetType == PRIVATE_TOKEN, InvalidTerms());
        _collect(feeAmount, 0);
        stock = Hidden.positive(amount);
        Custody.pullHidden(offer.token, address(this), stock);
    }

    /// An order has either a public price, or a secret and an encrypted price.
    function _setPrice(
        uint256 id,
        uint256 offer,
        uint256 request,
        itUint256 calldata encryptedOffer,
        itUint256 calldata encryptedRequest,
        itUint256 calldata secret
    ) private {
        Order storage order = orders[id];
        Terms storage stored = terms[id];
        if (order.accessHash != 0) {
            require(!order.isPublic && offer == 0 && request == 0, InvalidTerms());
            stored.price[OFFER] = Hidden.positive(encryptedOffer).offBoard();
            stored.price[REQUEST] = Hidden.positive(encryptedRequest).offBoard();
            stored.secret = Mpc.validate(secret).offBoard();
            return;
        }
        require(order.isPublic || order.taker != address(0), AccessSecretRequired());
        require(offer != 0 && request != 0, InvalidTerms());
        Hidden.requireEmpty(encryptedOffer);
        Hidden.requireEmpty(encryptedRequest);
        Hidden.requireEmpty(secret);
        stored.publicPrice = [offer, request];
        stored.price[OFFER] = Mpc.setPublic(offer).offBoard();
        stored.price[REQUEST] = Mpc.setPublic(request).offBoard();
    }

    function _publish(uint256 id, gtUint256 stock, bytes32 termsHash, bytes memory note, bytes memory payload) private {
        terms[id].termsHash = termsHash;
        terms[id].note = note;
        terms[id].payload = payload;
        Order storage o = orders[id];
        emit PrivateOrderOpened(
            id, msg.sender, o.taker, _mode(o), o.isPublic, o.accessHash != 0, o.createdAt, o.expiresAt, termsHash, o.feePaid
        );
        Trade memory trade = getTrade(id);
        emit PrivateOrderAssets(id, trade.offerAsset, trade.requestAsset);
        emit MakerRecoveryNoteStored(id, msg.sender, note);
        _setStock(id, stock);
    }

    function _requireAccess(uint256 id, itUint256 calldata secret) private {
        require(_fillable(id).accessHash != 0, InvalidState());
        Hidden.requireSecret(secret, terms[id].secret);
    }

    /// Takes only what it charges, so a clipped fill leaves an allowance behind.
    function _fillPrivate(uint256 id, itUint256 calldata maxPayment) private returns (bool fullyFilled) {
        Order storage order = orders[id];
        require(order.assets[REQUEST].assetType == PRIVATE_TOKEN, InvalidState());
        gtUint256 charge;
        (charge, fullyFilled) = _fill(id, Hidden.positive(maxPayment));
        _announceFill(id, fullyFilled, 0);
        Custody.pullHidden(order.assets[REQUEST].token, order.maker, charge);
    }

    /// Takes the whole payment and gives back what it does not charge.
    function _fillHybrid(uint256 id, uint256 maxPayment) private returns (bool fullyFilled) {
        Asset memory request = orders[id].assets[REQUEST];
        require(request.assetType != PRIVATE_TOKEN, InvalidState());
        require(maxPayment != 0, InvalidFillAmount());
        _collect(0, Custody.native(request, maxPayment));
        Custody.pull(request, address(this), maxPayment);

        gtUint256 charge;
        (charge, fullyFilled) = _fill(id, Mpc.setPublic(maxPayment));
        uint256 paid = charge.decrypt();
        _announceFill(id, fullyFilled, paid);
        Custody.push(request, orders[id].maker, paid);
        Custody.push(request, msg.sender, maxPayment - paid);
    }

    /// Hands the offer over and writes both receipts. The filler's does not tell what is left.
    function _fill(uint256 id, gtUint256 maxPayment) private returns (gtUint256 charge, bool fullyFilled) {
        Terms storage stored = terms[id];
        gtUint256 stock = _stock(id);
        gtUint256 out;
        (charge, out) = Hidden.clip(maxPayment, Mpc.onBoard(stored.price[OFFER]), Mpc.onBoard(stored.price[REQUEST]), stock);
        fullyFilled = out.eq(stock).decrypt();

        _recordFill(id);
        stored.fills++;
        utUint256 memory untold;
        _receipt(id, orders[id].maker, out, charge, _setStock(id, stock.sub(out)));
        _receipt(id, msg.sender, out, charge, untold);
        Custody.pushHidden(orders[id].assets[OFFER].token, msg.sender, out);
    }

    function _receipt(uint256 id, address to, gtUint256 out, gtUint256 charge, utUint256 memory left) private {
        emit PrivateOrderFillReceipt(
            id, to, msg.sender, terms[id].fills, out.offBoardCombined(to), charge.offBoardCombined(to), left
        );
    }

    function _announceFill(uint256 id, bool fullyFilled, uint256 publicPayment) private {
        emit PrivateOrderFilled(id, msg.sender, fullyFilled, publicPayment);
        if (fullyFilled) _accept(id);
    }

    function _stock(uint256 id) private returns (gtUint256) {
        return Mpc.onBoard(terms[id].stock.remainingOfferAmount.ciphertext);
    }

    function _setStock(uint256 id, gtUint256 stock) private returns (utUint256 memory sealedStock) {
        address maker = orders[id].maker;
        sealedStock = stock.offBoardCombined(maker);
        uint256 sequence = terms[id].stock.sequence + 1;
        terms[id].stock = Snapshot(sequence, true, sealedStock);
        emit PrivateOrderAccountSnapshotUpdated(id, maker, sequence, sealedStock);
    }

    function _mode(Order storage order) private view returns (uint8) {
        return order.assets[REQUEST].assetType == PRIVATE_TOKEN ? 1 : 2;
    }
}
