; Adds $INSTDIR to the user's PATH, or takes it off.
;
; An NSIS string holds 1,024 characters and would cut a longer PATH short, so the value is
; edited in a buffer. There each entry stands between two semicolons: ";first;second;".
;
; $1 the registry key, $2 the buffer, $3 the value's start in it, $4 its type, $5 our entry or 0.

!include WinMessages.nsh

!define PATH_BYTES 131072
!define /math BUFFER_BYTES ${PATH_BYTES} + 4096
!define ERROR_FILE_NOT_FOUND 2
!define REG_EXPAND_SZ 2

; Leaves 0 in $0, unless there is a PATH that cannot be read.
!macro OpenPath
  System::Call 'advapi32::RegCreateKeyExW(p 0x80000001, w "Environment", i 0, p 0, i 0, i 3, p 0, *p .r1, p 0)'
  System::Alloc ${BUFFER_BYTES}
  Pop $2
  System::Call 'kernel32::lstrcatW(p r2, w ";")'
  IntPtrOp $3 $2 + 2
  System::Call 'advapi32::RegQueryValueExW(p r1, w "Path", p 0, *i .r4, p r3, *i ${PATH_BYTES}) i .r0'
  ${If} $0 = ${ERROR_FILE_NOT_FOUND}
    StrCpy $0 0
    StrCpy $4 ${REG_EXPAND_SZ}
  ${EndIf}
  System::Call 'kernel32::lstrlenW(p r3) i .r6'
  ${If} $6 > 0
    System::Call 'kernel32::lstrcatW(p r2, w ";")'
  ${EndIf}
  StrCpy $7 ";$INSTDIR;"
  System::Call 'shlwapi::StrStrIW(p r2, w r7) p .r5'
!macroend

!macro SavePath
  System::Call 'kernel32::lstrlenW(p r3) i .r6'
  ${If} $6 = 0
    DeleteRegValue HKCU Environment Path
  ${Else}
    ; The last semicolon becomes the terminator.
    IntOp $6 $6 * 2
    IntPtrOp $7 $2 + $6
    System::Call '*$7(&i2 0)'
    System::Call 'advapi32::RegSetValueExW(p r1, w "Path", i 0, i r4, p r3, i r6)'
  ${EndIf}
  SendMessage ${HWND_BROADCAST} ${WM_SETTINGCHANGE} 0 STR:Environment /TIMEOUT=2000
!macroend

!macro ClosePath
  System::Free $2
  System::Call 'advapi32::RegCloseKey(p r1)'
!macroend

!macro AddToPath
  !insertmacro OpenPath
  ${If} $0 = 0
  ${AndIf} $5 == 0
    StrCpy $7 "$INSTDIR;"
    System::Call 'kernel32::lstrcatW(p r2, w r7)'
    !insertmacro SavePath
  ${EndIf}
  !insertmacro ClosePath
!macroend

!macro RemoveFromPath
  !insertmacro OpenPath
  ${If} $0 = 0
  ${AndIf} $5 != 0
    ; What follows our entry moves over it, terminator and all.
    StrLen $6 ";$INSTDIR"
    IntOp $6 $6 * 2
    IntPtrOp $7 $5 + $6
    System::Call 'kernel32::lstrlenW(p r7) i .r6'
    IntOp $6 $6 + 1
    IntOp $6 $6 * 2
    System::Call 'kernel32::RtlMoveMemory(p r5, p r7, p r6)'
    !insertmacro SavePath
  ${EndIf}
  !insertmacro ClosePath
!macroend
