// SPDX-License-Identifier: MIT
pragma solidity 0.8.28;

import "./Counters.sol";
import "./DeskEscrow.sol";
import "./Hidden.sol";

/// All-or-nothing orders for a link holder or one recipient, and counters to any one-off order.
/// It settles the amounts of the call and cannot compare them with the sealed terms.
contract DirectEscrow is Counters {
    struct PublicAmounts {
        uint256 offerAmount;
        uint256 requestAmount;
    }

    struct DirectTrade {
        address maker;
        address taker;
        uint8 status;
        Asset offerAsset;
        Asset requestAsset;
        uint64 createdAt;
        uint64 expiresAt;
    }

    struct Metadata {
        bytes32 accessHash;
        uint256 parentTradeId;
        uint256 feePaid;
        bytes32 termsHash;
        bool hasTermsPayload;
        bool hasMakerAccessSecret;
        bool hasTakerAccessSecret;
        bool publicAmountCaveat;
    }

    struct TradeView {
        DirectTrade trade;
        Metadata metadata;
        uint8 effectiveStatus;
        uint256 replacementTradeId;
        uint256 replacesTradeId;
        uint256 rootTradeId;
        bool offerAmountPrivate;
        bool requestAmountPrivate;
    }

    /// One of the two is set, by the kind of asset.
    struct Leg {
        uint256 plain;
        ctUint256 hidden;
    }

    struct Terms {
        Leg[2] legs;
        bytes32 termsHash;
        bytes payload;
        utUint256 makerSecret;
        utUint256 takerSecret;
    }

    mapping(uint256 id => Terms) private terms;

    event DirectTradeOpened(
        uint256 indexed tradeId,
        address indexed maker,
        address indexed taker,
        bool hasAccessHash,
        uint256 parentTradeId,
        uint64 createdAt,
        uint64 expiresAt,
        bytes32 termsHash,
        uint256 feePaid
    );
    event DirectTradeAssets(uint256 indexed tradeId, Asset offerAsset, Asset requestAsset);
    event DirectTradeTermsStored(
        uint256 indexed tradeId,
        address indexed maker,
        bool hasTermsPayload,
        bool hasMakerAccessSecret,
        bool hasTakerAccessSecret
    );
    event DirectTradeAccepted(uint256 indexed tradeId, address indexed taker);
    event DirectTradeFilled(uint256 indexed tradeId);
    event DirectTradeCancelled(uint256 indexed tradeId, address indexed maker);
    event DirectTradeDeclined(uint256 indexed tradeId, address indexed taker);
    event DirectTradeExpired(uint256 indexed tradeId, address indexed maker, address indexed actor);
    event DirectTradeReplaced(
        uint256 indexed originalTradeId, uint256 indexed replacementTradeId, uint256 indexed rootTradeId
    );

    constructor(address firstOwner, address recipient, uint256 fee) Escrow(firstOwner, recipient, fee) {}

    function createDirectTrade(
        Asset memory offer,
        Asset memory request,
        PublicAmounts calldata amounts,
        itUint256 calldata encryptedOffer,
        itUint256 calldata encryptedRequest,
        address taker,
        uint64 expiresAt,
        bytes32 accessHash,
        bytes32 termsHash,
        itUint256 calldata secret,
        bytes memory payload
    ) external payable returns (uint256 id) {
        _deposit(offer, request, amounts, encryptedOffer, encryptedRequest);
        id = _open(offer, request, taker, expiresAt, false, accessHash, feeAmount);
        _publish(id, 0, termsHash, secret, payload);
    }

    function createDirectCounterTrade(
        uint256 parent,
        Asset memory offer,
        Asset memory request,
        PublicAmounts calldata amounts,
        itUint256 calldata encryptedOffer,
        itUint256 calldata encryptedRequest,
        uint64 expiresAt,
        bytes32 accessHash,
        bytes32 termsHash,
        itUint256 calldata secret,
        bytes memory payload
    ) external payable returns (uint256 id) {
        _deposit(offer, request, amounts, encryptedOffer, encryptedRequest);
        id = _open(offer, request, _counterable(parent), expiresAt, false, accessHash, feeAmount);
        _publish(id, parent, termsHash, secret, payload);
        _registerCounter(id, address(0), parent);
    }

    function createDirectCounterTradeForParent(
        address parentEscrow,
        uint256 parent,
        address counterTaker,
        Asset memory offer,
        Asset memory request,
        PublicAmounts calldata amounts,
        itUint256 calldata encryptedOffer,
        itUint256 calldata encryptedRequest,
        uint64 expiresAt,
        bytes32 accessHash,
        bytes32 termsHash,
        itUint256 calldata secret,
        bytes memory payload
    ) external payable returns (uint256 id) {
        _requireCounterable(parentEscrow, parent, counterTaker);
        _deposit(offer, request, amounts, encryptedOffer, encryptedRequest);
        id = _open(offer, request, counterTaker, expiresAt, false, accessHash, feeAmount);
        _publish(id, parent, termsHash, secret, payload);
        _registerCounter(id, parentEscrow, parent);
    }

    function counterTradeAndCloseCounteredTrade(
        uint256 countered,
        Asset memory offer,
        Asset memory request,
        PublicAmounts calldata amounts,
        itUint256 calldata encryptedOffer,
        itUint256 calldata encryptedRequest,
        uint64 expiresAt,
        bytes32 accessHash,
        bytes32 termsHash,
        itUint256 calldata secret,
        bytes memory payload
    ) external payable returns (uint256 id) {
        _deposit(offer, request, amounts, encryptedOffer, encryptedRequest);
        id = _open(offer, request, _declineCountered(countered), expiresAt, false, accessHash, feeAmount);
        _publish(id, counterParentTradeId[countered], termsHash, secret, payload);
        _registerReply(id, countered);
    }

    /// An edited counter keeps its parent and its recipient.
    function editDirectTrade(
        uint256 original,
        Asset memory offer,
        Asset memory request,
        PublicAmounts calldata amounts,
        itUint256 calldata encryptedOffer,
        itUint256 calldata encryptedRequest,
        address taker,
        uint64 expiresAt,
        bytes32 accessHash,
        bytes32 termsHash,
        itUint256 calldata secret,
        bytes memory payload
    ) external payable returns (uint256 id) {
        _deposit(offer, request, amounts, encryptedOffer, encryptedRequest);
        _replace(original);
        id = _open(offer, request, taker, expiresAt, false, accessHash, feeAmount);
        uint256 parent = counterParentTradeId[original];
        _publish(id, parent == 0 ? original : parent, termsHash, secret, payload);
        if (parent != 0) {
            require(taker == orders[original].taker, InvalidAddress());
            _registerCounter(id, parentEscrows[original], parent);
        }
        emit DirectTradeReplaced(original, id, _root(id));
    }

    function acceptDirectTrade(uint256 id, itUint256 calldata payment) public payable {
        require(_fillable(id).taker != address(0), AccessSecretRequired());
        _settle(id, payment);
    }

    function acceptDirectTradeWithEncryptedAccess(uint256 id, itUint256 calldata payment, itUint256 calldata secret)
        external
        payable
    {
        _fillable(id);
        Hidden.requireSecret(secret, terms[id].makerSecret.ciphertext);
        _settle(id, payment);
    }

    function acceptCounterTradeAndCloseParent(uint256 id, itUint256 calldata payment) external payable {
        acceptDirectTrade(id, payment);
        _closeFamily(id);
    }

    /// An unknown id comes back with no maker, where the other escrows revert. Clients must take both.
    function getTradeView(uint256 id) external view returns (TradeView memory result) {
        Order storage o = orders[id];
        if (o.maker == address(0)) return result;
        result.trade = DirectTrade(o.maker, o.taker, o.status, o.assets[OFFER], o.assets[REQUEST], o.createdAt, o.expiresAt);
        result.effectiveStatus = _effectiveStatus(o);
        result.replacementTradeId = replacementTradeId[id];
        result.replacesTradeId = replacesTradeId[id];
        result.rootTradeId = _root(id);
        result.offerAmountPrivate = o.assets[OFFER].assetType == PRIVATE_TOKEN;
        result.requestAmountPrivate = o.assets[REQUEST].assetType == PRIVATE_TOKEN;
        result.metadata = Metadata(
            o.accessHash,
            _shownParent(id),
            o.feePaid,
            terms[id].termsHash,
            terms[id].payload.length != 0,
            true,
            terms[id].takerSecret.userCiphertext.ciphertextLow != 0,
            !result.offerAmountPrivate || !result.requestAmountPrivate
        );
    }

    function getDirectTermPayload(uint256 id) external view returns (bytes memory) {
        return terms[id].payload;
    }

    function getDirectAccessSecretForAccount(uint256 id) external view returns (utUint256 memory) {
        if (_existing(id).maker == msg.sender) return terms[id].makerSecret;
        _requireCaller(orders[id].taker);
        return terms[id].takerSecret;
    }

    function counterParentEscrow(uint256 id) external view returns (address) {
        return parentEscrows[id];
    }

    function getCounterTradeIdsForParent(address parentEscrow, uint256 parent, uint256 offset, uint256 limit)
        external
        view
        returns (uint256[] memory, uint256)
    {
        if (parentEscrow == address(this)) parentEscrow = address(0);
        return _page(Index.Counter, _family(parentEscrow, parent), offset, limit);
    }

    function _refund(uint256 id) internal override {
        _release(id, orders[id].maker);
    }

    function _announceEnd(uint256 id, uint8 status) internal override {
        if (status == CANCELLED) emit DirectTradeCancelled(id, msg.sender);
        else if (status == DECLINED) emit DirectTradeDeclined(id, msg.sender);
        else emit DirectTradeExpired(id, orders[id].maker, msg.sender);
    }

    function _closeParent(uint256 id, uint256 parent) internal override {
        if (parentEscrows[id] == address(0)) return super._closeParent(id, parent);
        DeskEscrow(parentEscrows[id]).closeParentTradeByDirectCounter(
            parent, orders[id].maker, msg.sender, msg.sender, address(this), id
        );
    }

    function _privacy(uint256) internal pure override returns (uint8, bool, bool) {
        return (3, true, false);
    }

    function _requireCounterable(address parentEscrow, uint256 parent, address counterTaker) private view {
        require(parentEscrow != address(this), InvalidAddress());
        DeskItem memory item = Escrow(parentEscrow).deskItem(parent);
        require(item.status == OPEN, InvalidState());
        require(item.maker == counterTaker, InvalidAddress());
        _requireCounterparty(item.maker, item.taker);
    }

    /// Stores the amounts of the next order to be opened, and takes its fee and deposit.
    function _deposit(
        Asset memory offer,
        Asset memory request,
        PublicAmounts calldata amounts,
        itUint256 calldata encryptedOffer,
        itUint256 calldata encryptedRequest
    ) private {
        Leg[2] storage legs = terms[lastId + 1].legs;
        gtUint256 hiddenOffer = _setLeg(legs[OFFER], offer, amounts.offerAmount, encryptedOffer);
        _setLeg(legs[REQUEST], request, amounts.requestAmount, encryptedRequest);
        _collect(feeAmount, Custody.native(offer, amounts.offerAmount));
        if (offer.assetType == PRIVATE_TOKEN) Custody.pullHidden(offer.token, address(this), hiddenOffer);
        else Custody.pull(offer, address(this), amounts.offerAmount);
    }

    function _setLeg(Leg storage leg, Asset memory asset, uint256 plain, itUint256 calldata encrypted)
        private
        returns (gtUint256 hidden)
    {
        require((asset.assetType == PRIVATE_TOKEN) == (plain == 0), InvalidTerms());
        if (plain == 0) {
            hidden = Hidden.positive(encrypted);
            leg.hidden = hidden.offBoard();
        } else {
            Hidden.requireEmpty(encrypted);
            leg.plain = plain;
        }
    }

    function _publish(uint256 id, uint256 parent, bytes32 termsHash, itUint256 calldata input, bytes memory payload)
        private
    {
        Order storage o = orders[id];
        require(o.accessHash != 0, AccessSecretRequired());
        Terms storage stored = terms[id];
        stored.termsHash = termsHash;
        stored.payload = payload;
        gtUint256 secret = Mpc.validate(input);
        stored.makerSecret = secret.offBoardCombined(msg.sender);
        if (o.taker != address(0)) stored.takerSecret = secret.offBoardCombined(o.taker);

        emit DirectTradeOpened(id, msg.sender, o.taker, true, parent, o.createdAt, o.expiresAt, termsHash, o.feePaid);
        emit DirectTradeAssets(id, o.assets[OFFER], o.assets[REQUEST]);
        emit DirectTradeTermsStored(id, msg.sender, payload.length != 0, true, o.taker != address(0));
    }

    /// A public payment is whatever the maker asked: only the filler's allowance or value caps it.
    function _settle(uint256 id, itUint256 calldata payment) private {
        Asset memory request = orders[id].assets[REQUEST];
        Leg storage asked = terms[id].legs[REQUEST];
        _collect(0, Custody.native(request, asked.plain));
        _recordFill(id);
        _complete(id);
        emit DirectTradeAccepted(id, msg.sender);
        emit DirectTradeFilled(id);

        if (request.assetType == PRIVATE_TOKEN) {
            gtUint256 amount = Mpc.validate(payment);
            require(amount.eq(Mpc.onBoard(asked.hidden)).decrypt(), InvalidFillAmount());
            Custody.pullHidden(request.token, orders[id].maker, amount);
        } else {
            Hidden.requireEmpty(payment);
            Custody.pull(request, orders[id].maker, asked.plain);
        }
        _release(id, msg.sender);
    }

    function _release(uint256 id, address to) private {
        Asset memory offer = orders[id].assets[OFFER];
        Leg storage deposit = terms[id].legs[OFFER];
        if (offer.assetType == PRIVATE_TOKEN) Custody.pushHidden(offer.token, to, Mpc.onBoard(deposit.hidden));
        else Custody.push(offer, to, deposit.plain);
    }
}
