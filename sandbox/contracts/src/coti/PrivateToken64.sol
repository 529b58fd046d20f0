// SPDX-License-Identifier: MIT
pragma solidity 0.8.28;

import "./Mpc.sol";
import {Operated} from "./Operated.sol";

/// The older, 64-bit private ERC-20. It has no reset rule, and no call that the escrows could use.
contract PrivateToken64 is Operated {
    struct Balance {
        uint256 ciphertext;
        uint256 userCiphertext;
    }

    struct Allowance {
        uint256 ciphertext;
        uint256 ownerCiphertext;
        uint256 spenderCiphertext;
    }

    uint256 public constant totalSupply = 0;

    string public symbol;
    uint8 public decimals;
    mapping(address => address) public accountEncryptionAddress;
    mapping(address => mapping(address => Allowance)) public allowance;
    mapping(address => Balance) private balances;

    event Transfer(address indexed from, address indexed to, uint256 senderValue, uint256 receiverValue);
    event Approval(address indexed owner, address indexed spender, uint256 ownerValue, uint256 spenderValue);

    constructor(string memory symbol_, uint8 decimals_) {
        symbol = symbol_;
        decimals = decimals_;
    }

    function name() external view returns (string memory) {
        return symbol;
    }

    function balanceOf(address account) external view returns (uint256) {
        return balances[account].userCiphertext;
    }

    function setAccountEncryptionAddress(address offBoardAddress) external returns (bool) {
        accountEncryptionAddress[msg.sender] = offBoardAddress;
        _setBalance(msg.sender, _balance(msg.sender));
        return true;
    }

    function mint(address to, uint64 value) external onlyOperator {
        _setBalance(to, _balance(to).add(Mpc.setPublic64(value)));
    }

    function approve(address spender, itUint64 calldata input) external returns (bool) {
        gtUint64 value = Mpc.validate64(input.ciphertext, input.signature);
        Allowance memory next = Allowance(value.offBoard(), _copyFor(msg.sender, value), _copyFor(spender, value));
        allowance[msg.sender][spender] = next;
        emit Approval(msg.sender, spender, next.ownerCiphertext, next.spenderCiphertext);
        return true;
    }

    function transfer(address to, itUint64 calldata input) external returns (gtBool) {
        return transfer(to, Mpc.validate64(input.ciphertext, input.signature));
    }

    /// The number is a handle, not an amount. More than the balance succeeds and moves nothing.
    function transfer(address to, gtUint64 value) public returns (gtBool covered) {
        gtUint64 held = _balance(msg.sender);
        covered = held.ge(value);
        gtUint64 moved = covered.mux(Mpc.setPublic64(0), value);
        _setBalance(msg.sender, held.sub(moved));
        _setBalance(to, _balance(to).add(moved));
        emit Transfer(msg.sender, to, _copyFor(msg.sender, moved), _copyFor(to, moved));
    }

    function _balance(address account) private returns (gtUint64) {
        return Mpc.onBoard64(balances[account].ciphertext);
    }

    function _setBalance(address account, gtUint64 value) private {
        balances[account] = Balance(value.offBoard(), _copyFor(account, value));
    }

    function _copyFor(address account, gtUint64 value) private returns (uint256) {
        address reader = accountEncryptionAddress[account];
        return value.offBoardToUser(reader == address(0) ? account : reader);
    }
}
