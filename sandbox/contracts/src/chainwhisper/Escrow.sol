// SPDX-License-Identifier: MIT
pragma solidity 0.8.28;

import "./Custody.sol";

/// What all four escrows have: fees, the head of each order, and paged lists of ids.
abstract contract Escrow is Versioned {
    /// Packed tightly, since a sandbox may hold tens of thousands.
    struct Order {
        address maker;
        uint8 status;
        bool isPublic;
        uint40 createdAt;
        uint40 lastActivityBlock;
        address taker;
        uint64 expiresAt;
        // The offer and the request of a one-off order, or the base and the quote of a recurring one.
        Asset[2] assets;
        bytes32 accessHash;
        uint128 feePaid;
        // Where a listed order stands in the open list and in its pair's.
        uint32 openPosition;
        uint32 pairPosition;
    }

    address private immutable owner;
    address public feeRecipient;
    uint256 public feeAmount;

    uint256 internal lastId;
    mapping(uint256 id => Order) internal orders;
    mapping(uint256 id => mapping(address filler => bool)) internal hasFilled;
    mapping(Index => mapping(bytes32 key => uint32[] ids)) private lists;
    mapping(address token => bool) private enabledPrivateTokens;

    modifier onlyOwner() {
        _requireCaller(owner);
        _;
    }

    constructor(address firstOwner, address recipient, uint256 fee) {
        owner = firstOwner;
        feeRecipient = recipient;
        feeAmount = fee;
    }

    function setFee(uint256 fee, address recipient) external onlyOwner {
        feeAmount = fee;
        feeRecipient = recipient;
    }

    function configurePrivateToken(address token, address encryptionAddress) external onlyOwner {
        enabledPrivateTokens[token] = true;
        IPrivateToken(token).setAccountEncryptionAddress(encryptionAddress);
    }

    function lastActivityBlock(uint256 id) external view returns (uint256) {
        return orders[id].lastActivityBlock;
    }

    /// For the readers only: the deployed escrows have no such function.
    function listLength(Index index, bytes32 key) external view returns (uint256) {
        return lists[index][key].length;
    }

    /// For the readers only: the deployed escrows have no such function.
    function listItem(Index index, bytes32 key, uint256 position) external view returns (DeskItem memory) {
        return deskItem(lists[index][key][position]);
    }

    /// For the other models only: the deployed escrows have no such function.
    function deskItem(uint256 id) public view returns (DeskItem memory item) {
        Order storage order = orders[id];
        item.contractAddress = address(this);
        item.localId = id;
        item.maker = order.maker;
        item.taker = order.taker;
        item.status = _effectiveStatus(order);
        item.isPublic = order.isPublic;
        item.lastActivityBlock = order.lastActivityBlock;
        (item.kind, item.hiddenAmount, item.hasPrivateInventory) = _privacy(id);
    }

    function _privacy(uint256 id) internal view virtual returns (uint8 kind, bool hiddenAmount, bool privateInventory);

    /// Records a new open order of the caller's.
    function _open(
        Asset memory first,
        Asset memory second,
        address taker,
        uint64 expiresAt,
        bool isPublic,
        bytes32 accessHash,
        uint256 fee
    ) internal returns (uint256 id) {
        _requireAsset(first);
        _requireAsset(second);
        require(first.token != second.token && (expiresAt == 0 || expiresAt > block.timestamp), InvalidTerms());
        require(taker != msg.sender, InvalidAddress());

        id = ++lastId;
        Order storage order = orders[id];
        order.maker = msg.sender;
        order.status = OPEN;
        order.isPublic = isPublic;
        order.createdAt = uint40(block.timestamp);
        order.lastActivityBlock = uint40(block.number);
        order.taker = taker;
        order.expiresAt = expiresAt;
        order.assets[0] = first;
        order.assets[1] = second;
        order.accessHash = accessHash;
        order.feePaid = uint128(fee);

        _append(Index.Maker, keyOf(msg.sender), id);
        if (taker != address(0)) _append(Index.Taker, keyOf(taker), id);
        if (isPublic) _list(id);
    }

    /// Changes an order's status. A public order is listed exactly while it is open.
    function _setStatus(uint256 id, uint8 status) internal {
        Order storage order = _touch(id);
        if (order.isPublic && order.status == OPEN) _unlist(id);
        if (order.isPublic && status == OPEN) _list(id);
        order.status = status;
    }

    function _touch(uint256 id) internal returns (Order storage order) {
        order = orders[id];
        order.lastActivityBlock = uint40(block.number);
    }

    function _recordFill(uint256 id) internal {
        _touch(id);
        if (hasFilled[id][msg.sender]) return;
        hasFilled[id][msg.sender] = true;
        _append(Index.Filler, keyOf(msg.sender), id);
    }

    /// Requires the call's value to be exactly the fee and the principal, and forwards the fee.
    function _collect(uint256 fee, uint256 principal) internal {
        require(msg.value >= fee, InsufficientFee());
        require(msg.value - fee == principal, InvalidNativeValue());
        if (fee != 0) Custody.pushNative(feeRecipient, fee);
    }

    function _existing(uint256 id) internal view returns (Order storage order) {
        order = orders[id];
        require(order.maker != address(0), InvalidOrder());
    }

    /// Returns an order that is open and has not expired.
    function _live(uint256 id) internal view returns (Order storage order) {
        order = _existing(id);
        require(_effectiveStatus(order) == OPEN, InvalidState());
    }

    /// Returns a live order that the caller may fill or counter.
    function _fillable(uint256 id) internal view returns (Order storage order) {
        order = _live(id);
        _requireCounterparty(order.maker, order.taker);
    }

    function _requireCounterparty(address maker, address taker) internal view {
        require(msg.sender != maker && (taker == address(0) || taker == msg.sender), InvalidAddress());
    }

    function _requireCaller(address account) internal view {
        require(msg.sender == account, NotAllowed());
    }

    function _effectiveStatus(Order storage order) internal view returns (uint8) {
        bool lapsed = order.expiresAt != 0 && order.expiresAt <= block.timestamp;
        return order.status == OPEN && lapsed ? EXPIRED : order.status;
    }

    function _ids(Index index, bytes32 key) internal view returns (uint32[] storage) {
        return lists[index][key];
    }

    function _page(Index index, bytes32 key, uint256 offset, uint256 limit)
        internal
        view
        returns (uint256[] memory ids, uint256 nextOffset)
    {
        uint32[] storage list = lists[index][key];
        uint256 size;
        (size, nextOffset) = pageOf(list.length, offset, limit);
        ids = new uint256[](size);
        for (uint256 i; i < size; i++) {
            ids[i] = list[offset + i];
        }
    }

    function _append(Index index, bytes32 key, uint256 id) internal returns (uint32 position) {
        uint32[] storage list = lists[index][key];
        position = uint32(list.length);
        list.push(uint32(id));
    }

    function _list(uint256 id) private {
        Order storage order = orders[id];
        order.openPosition = _append(Index.Open, 0, id);
        order.pairPosition = _append(Index.Pair, _pairKey(order), id);
    }

    /// The last id takes the freed place, so a list has no lasting order and a scan must pin its block.
    function _unlist(uint256 id) private {
        Order storage order = orders[id];
        orders[_remove(Index.Open, 0, order.openPosition)].openPosition = order.openPosition;
        orders[_remove(Index.Pair, _pairKey(order), order.pairPosition)].pairPosition = order.pairPosition;
    }

    function _remove(Index index, bytes32 key, uint256 position) private returns (uint32 moved) {
        uint32[] storage list = lists[index][key];
        moved = list[list.length - 1];
        list[position] = moved;
        list.pop();
    }

    function _pairKey(Order storage order) private view returns (bytes32) {
        return keccak256(abi.encode(order.assets[0], order.assets[1]));
    }

    function _requireAsset(Asset memory asset) private view {
        bool known;
        if (asset.assetType == NATIVE) known = asset.token == address(0);
        else if (asset.assetType == PRIVATE_TOKEN) known = enabledPrivateTokens[asset.token];
        else known = asset.assetType == 1 && asset.token.code.length != 0;
        require(known, InvalidAddress());
    }
}
