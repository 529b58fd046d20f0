// SPDX-License-Identifier: MIT
pragma solidity 0.8.28;

import "./Mpc.sol";

/// COTI's private messaging, without its rewards. It keeps three copies of every cell,
/// as the real contract does, so that a message costs as much gas.
contract Messaging {
    struct Message {
        address from;
        uint64 timestamp;
        address to;
        uint32 chunkCount;
        mapping(uint256 => Chunk) chunks;
    }

    struct Chunk {
        ctString network;
        ctString sender;
        ctString recipient;
    }

    struct MessageView {
        uint256 id;
        address from;
        address to;
        uint64 timestamp;
        uint64 epoch;
        uint32 chunkCount;
        ctString ciphertext;
    }

    uint8 public constant MAX_CHUNK_CELLS = 3;
    uint32 public constant MAX_CHUNKS_PER_MESSAGE = 64;
    uint64 public constant epochDuration = 14 days;

    uint64 public genesisTimestamp = uint64(block.timestamp);
    Message[] private messages;
    mapping(address => uint256[]) private inbox;
    mapping(address => uint256[]) private sent;

    event MessageSent(uint256 indexed messageId, address indexed from, address indexed to, uint256 epoch);

    error ChunkOutOfBounds();
    error ChunkTooLarge();
    error InvalidChunkCount();
    error InvalidRecipient();
    error MessageNotFound();
    error UnauthorizedViewer();

    function sendMessage(address to, itString calldata encryptedMessage) external returns (uint256 id) {
        id = _open(to, 1);
        _store(messages[id].chunks[0], to, encryptedMessage);
    }

    function sendMultipartMessage(address to, itString[] calldata encryptedChunks) external returns (uint256 id) {
        id = _open(to, encryptedChunks.length);
        for (uint256 i = 0; i < encryptedChunks.length; i++) {
            _store(messages[id].chunks[i], to, encryptedChunks[i]);
        }
    }

    function inboxCount(address account) external view returns (uint256) {
        return inbox[account].length;
    }

    function sentCount(address account) external view returns (uint256) {
        return sent[account].length;
    }

    function getInboxPage(address account, uint256 offset, uint256 limit) external view returns (uint256[] memory) {
        return _page(inbox[account], offset, limit);
    }

    function getSentPage(address account, uint256 offset, uint256 limit) external view returns (uint256[] memory) {
        return _page(sent[account], offset, limit);
    }

    function getMessageMetadata(uint256 id) external view returns (address, address, uint64, uint64) {
        Message storage m = _message(id);
        return (m.from, m.to, m.timestamp, uint64(epochForTimestamp(m.timestamp)));
    }

    function getMessage(uint256 id) external view returns (MessageView memory) {
        Message storage m = _message(id);
        uint64 epoch = uint64(epochForTimestamp(m.timestamp));
        return MessageView(id, m.from, m.to, m.timestamp, epoch, m.chunkCount, getMessageChunk(id, 0));
    }

    function getMessageChunkCount(uint256 id) external view returns (uint256) {
        return _message(id).chunkCount;
    }

    function getMessageChunk(uint256 id, uint256 index) public view returns (ctString memory) {
        Message storage m = _message(id);
        if (msg.sender == m.from) return _chunk(id, index).sender;
        if (msg.sender == m.to) return _chunk(id, index).recipient;
        revert UnauthorizedViewer();
    }

    function getSenderCiphertext(uint256 id) external view returns (ctString memory) {
        return _chunk(id, 0).sender;
    }

    function getSenderChunkCiphertext(uint256 id, uint256 index) external view returns (ctString memory) {
        return _chunk(id, index).sender;
    }

    function getRecipientCiphertext(uint256 id) external view returns (ctString memory) {
        return _chunk(id, 0).recipient;
    }

    function getRecipientChunkCiphertext(uint256 id, uint256 index) external view returns (ctString memory) {
        return _chunk(id, index).recipient;
    }

    function currentEpoch() public view returns (uint256) {
        return epochForTimestamp(block.timestamp);
    }

    function epochForTimestamp(uint256 timestamp) public view returns (uint256) {
        return timestamp < genesisTimestamp ? 0 : (timestamp - genesisTimestamp) / epochDuration;
    }

    function _open(address to, uint256 chunkCount) private returns (uint256 id) {
        if (to == address(0) || to == msg.sender) revert InvalidRecipient();
        if (chunkCount == 0 || chunkCount > MAX_CHUNKS_PER_MESSAGE) revert InvalidChunkCount();
        id = messages.length;
        Message storage m = messages.push();
        (m.from, m.timestamp, m.to, m.chunkCount) = (msg.sender, uint64(block.timestamp), to, uint32(chunkCount));
        inbox[to].push(id);
        sent[msg.sender].push(id);
        emit MessageSent(id, msg.sender, to, currentEpoch());
    }

    function _store(Chunk storage chunk, address to, itString calldata input) private {
        uint256[] calldata cells = input.ciphertext.value;
        bytes[] calldata signatures = input.signature;
        if (cells.length == 0 || cells.length > MAX_CHUNK_CELLS || cells.length != signatures.length) {
            revert ChunkTooLarge();
        }
        for (uint256 i = 0; i < cells.length; i++) {
            gtUint64 cell = Mpc.validate64(cells[i], signatures[i]);
            chunk.network.value.push(cell.offBoard());
            chunk.sender.value.push(cell.offBoardToUser(msg.sender));
            chunk.recipient.value.push(cell.offBoardToUser(to));
        }
    }

    function _message(uint256 id) private view returns (Message storage) {
        if (id >= messages.length) revert MessageNotFound();
        return messages[id];
    }

    function _chunk(uint256 id, uint256 index) private view returns (Chunk storage) {
        Message storage m = _message(id);
        if (index >= m.chunkCount) revert ChunkOutOfBounds();
        return m.chunks[index];
    }

    function _page(uint256[] storage ids, uint256 offset, uint256 limit) private view returns (uint256[] memory page) {
        uint256 left = offset < ids.length ? ids.length - offset : 0;
        page = new uint256[](limit < left ? limit : left);
        for (uint256 i = 0; i < page.length; i++) {
            page[i] = ids[offset + i];
        }
    }
}
