// SPDX-License-Identifier: MIT
pragma solidity 0.8.28;

import "./Mpc.sol";
import {Operated} from "./Operated.sol";

/// COTI's 256-bit private ERC-20, without transferAndCall.
contract PrivateToken is Operated {
    struct Allowance {
        ctUint256 ciphertext;
        ctUint256 ownerCiphertext;
        ctUint256 spenderCiphertext;
    }

    uint256 public constant totalSupply = 0;
    uint256 public constant supplyCap = type(uint256).max;

    string public symbol;
    uint8 public decimals;
    bool public publicAmountsEnabled = true;
    address private bridge;
    mapping(address => address) public accountEncryptionAddress;
    mapping(address => utUint256) private balances;
    mapping(address => mapping(address => Allowance)) private allowances;

    event Transfer(address indexed from, address indexed to, ctUint256 senderValue, ctUint256 receiverValue);
    event Approval(address indexed owner, address indexed spender, ctUint256 ownerValue, ctUint256 spenderValue);
    event AllowanceReencrypted(address indexed owner, address indexed spender, bool isSpender);
    event AccountEncryptionAddressSet(address indexed account, address indexed newAddress);
    event PublicAmountsEnabledSet(bool enabled);

    error ERC20InvalidReceiver(address receiver);
    error ERC20InvalidSender(address sender);
    error ERC20InvalidSpender(address spender);
    error ERC20SelfTransferNotAllowed(address account);
    error ERC20UnsafeApprove();
    error PublicAmountsDisabled();

    constructor(string memory symbol_, uint8 decimals_, address bridge_) {
        symbol = symbol_;
        decimals = decimals_;
        bridge = bridge_;
    }

    function name() external view returns (string memory) {
        return symbol;
    }

    function balanceOf(address account) external view returns (ctUint256 memory) {
        if (account == address(0)) revert ERC20InvalidReceiver(account);
        return balances[account].userCiphertext;
    }

    function allowance(address owner, address spender) external view returns (Allowance memory) {
        return allowances[owner][spender];
    }

    function setPublicAmountsEnabled(bool enabled) external onlyOperator {
        publicAmountsEnabled = enabled;
        emit PublicAmountsEnabledSet(enabled);
    }

    function setAccountEncryptionAddress(address offBoardAddress) external returns (bool) {
        if (offBoardAddress == address(0)) revert ERC20InvalidReceiver(offBoardAddress);
        accountEncryptionAddress[msg.sender] = offBoardAddress;
        balances[msg.sender].userCiphertext = _copyFor(msg.sender, _balance(msg.sender));
        emit AccountEncryptionAddressSet(msg.sender, offBoardAddress);
        return true;
    }

    function reencryptAllowance(address account, bool isSpender) external {
        (address owner, address spender) = isSpender ? (account, msg.sender) : (msg.sender, account);
        ctUint256 memory copy = _copyFor(msg.sender, _allowance(owner, spender));
        if (isSpender) allowances[owner][spender].spenderCiphertext = copy;
        else allowances[owner][spender].ownerCiphertext = copy;
        emit AllowanceReencrypted(owner, spender, isSpender);
    }

    function approve(address spender, uint256 value) external {
        _approve(spender, _plain(value));
    }

    function approve(address spender, itUint256 calldata value) external {
        _approve(spender, Mpc.validate(value));
    }

    function increaseAllowance(address spender, uint256 addedValue) external {
        _increase(spender, _plain(addedValue));
    }

    function increaseAllowance(address spender, itUint256 calldata addedValue) external {
        _increase(spender, Mpc.validate(addedValue));
    }

    function decreaseAllowance(address spender, uint256 subtractedValue) external {
        _lower(msg.sender, spender, _allowance(msg.sender, spender), _plain(subtractedValue));
    }

    function decreaseAllowance(address spender, itUint256 calldata subtractedValue) external {
        _lower(msg.sender, spender, _allowance(msg.sender, spender), Mpc.validate(subtractedValue));
    }

    function transfer(address to, uint256 value) external {
        _transfer(msg.sender, to, _plain(value));
    }

    function transfer(address to, itUint256 calldata value) external {
        _transfer(msg.sender, to, Mpc.validate(value));
    }

    function transferGT(address to, gtUint256 value) external {
        _transfer(msg.sender, to, value);
    }

    function transferFrom(address from, address to, uint256 value) external {
        transferFromGT(from, to, _plain(value));
    }

    function transferFrom(address from, address to, itUint256 calldata value) external {
        transferFromGT(from, to, Mpc.validate(value));
    }

    /// An estimate takes the allowance for unlimited, and so leaves out the cost of rewriting it.
    function transferFromGT(address from, address to, gtUint256 value) public {
        gtUint256 allowed = _allowance(from, msg.sender);
        if (!allowed.eq(Mpc.setPublic(type(uint256).max)).decrypt()) _lower(from, msg.sender, allowed, value);
        _transfer(from, to, value);
    }

    function mint(address to, uint256 value) external {
        require(msg.sender == bridge || msg.sender == operator, "not a minter");
        if (to == address(0)) revert ERC20InvalidReceiver(to);
        _update(address(0), to, _plain(value));
    }

    function burn(uint256 amount) external {
        _update(msg.sender, address(0), _plain(amount));
    }

    function burn(itUint256 calldata amount) external {
        _update(msg.sender, address(0), Mpc.validate(amount));
    }

    function _plain(uint256 value) private returns (gtUint256) {
        if (!publicAmountsEnabled) revert PublicAmountsDisabled();
        return Mpc.setPublic(value);
    }

    /// An estimate takes the new value for zero, and so never sees the reset rule.
    function _approve(address spender, gtUint256 value) private {
        gtUint256 zero = Mpc.setPublic(0);
        if (!value.eq(zero).decrypt() && !_allowance(msg.sender, spender).eq(zero).decrypt()) {
            revert ERC20UnsafeApprove();
        }
        _setAllowance(msg.sender, spender, value);
    }

    function _increase(address spender, gtUint256 value) private {
        (gtBool overflow, gtUint256 sum) = _allowance(msg.sender, spender).checkedAdd(value);
        require(overflow.not().decrypt(), "ERC20: allowance overflow");
        _setAllowance(msg.sender, spender, sum);
    }

    function _lower(address owner, address spender, gtUint256 allowed, gtUint256 value) private {
        require(allowed.ge(value).decrypt(), "ERC20: insufficient allowance");
        _setAllowance(owner, spender, allowed.sub(value));
    }

    function _setAllowance(address owner, address spender, gtUint256 value) private {
        if (spender == address(0)) revert ERC20InvalidSpender(spender);
        Allowance memory next = Allowance(value.offBoard(), _copyFor(owner, value), _copyFor(spender, value));
        allowances[owner][spender] = next;
        emit Approval(owner, spender, next.ownerCiphertext, next.spenderCiphertext);
    }

    function _transfer(address from, address to, gtUint256 value) private {
        if (from == address(0)) revert ERC20InvalidSender(from);
        if (to == address(0)) revert ERC20InvalidReceiver(to);
        if (from == to) revert ERC20SelfTransferNotAllowed(from);
        _update(from, to, value);
    }

    function _update(address from, address to, gtUint256 value) private {
        if (from != address(0)) {
            gtUint256 held = _balance(from);
            require(held.ge(value).decrypt(), "ERC20: update failed");
            _setBalance(from, held.sub(value));
        }
        if (to != address(0)) {
            (gtBool overflow, gtUint256 sum) = _balance(to).checkedAdd(value);
            require(overflow.not().decrypt(), "ERC20: update failed");
            _setBalance(to, sum);
        }
        emit Transfer(from, to, _copyFor(from, value), _copyFor(to, value));
    }

    function _balance(address account) private returns (gtUint256) {
        return Mpc.onBoard(balances[account].ciphertext);
    }

    function _allowance(address owner, address spender) private returns (gtUint256) {
        return Mpc.onBoard(allowances[owner][spender].ciphertext);
    }

    function _setBalance(address account, gtUint256 value) private {
        balances[account] = utUint256(value.offBoard(), _copyFor(account, value));
    }

    /// A contract that names no encryption address has no key, and gets zeros.
    function _copyFor(address account, gtUint256 value) private returns (ctUint256 memory copy) {
        address reader = accountEncryptionAddress[account];
        if (reader == address(0) && account.code.length == 0) reader = account;
        if (reader != address(0)) copy = value.offBoardToUser(reader);
    }
}
